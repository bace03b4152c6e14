"""Every result can be rebuilt from the forwarded request alone, whatever the results hold."""

import gzip
import json
import os
import random
import re

import pytest

import distil
from distil.compressor.lossless import notes
from distil.compressor.rebuild import original_results
from distil.wire import tokens
from distil.wire.api import USUAL_APIS
from distil.wire.apis import history_field
from tests.digests.samples import LOG_LAYOUTS, OUTPUTS, WRAPPERS, mixed_log
from tests.lossless.rig import code, compressed, forms, read, request_of, shell

SEEDS = int(os.environ.get("LOSSLESS_SEEDS", "40"))
STYLES = ("{}\t{}", "{:6}→{}", "{:6}\t{}", "{}: {}", "{:05}| {}", "{:>3} | {}", "{}:{}")
REMINDERS = [
    f"\n\n<system-reminder>\nMind this: {rule * 9}\n</system-reminder>\n"
    for rule in ("be brief. ", "be exact. ")
]
AWKWARD = [
    *(
        "\ud83d",
        "😀",
        "\r",
        "\t",
        "\n",
        "\n\n",
        "\0",
        " ",
        "|",
        '"',
        "'",
        "\\",
        "\\n",
        ":",
        "-",
        "<*>",
        "[",
        "]",
    ),
    *(
        "\n12\t",
        "\n7: ",
        "\n20→",
        "\n3-",
        "\n--\n",
        "\n@@ -1 +1 @@\n",
        " ValueError ",
        "\nExit code 2\n",
        "٣\t",
    ),
]
LOOKALIKES = [
    "[the line above, 3 more times]",
    "[pattern A: x <*>]",
    "[#123456]",
    "[lines 1-30, only some numbered]",
    '[the next 2 lines each begin "x/"]',
    "[unescaped: JSON string]",
    "[end of unescaped text]",
    "[the same <system-reminder> as before]",
    "[lines 1-9 are the same as lines 1-9 in the result of Read /a/m.py (nearest above)]",
]
SMALL_OUTPUTS = [
    "diff --git a/m.py b/m.py\nindex 1a..2b 100644\n--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-a\n+b\n" * 3,
    "=== RUN   TestA\n=== RUN   TestA/b\n--- PASS: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n" * 5,
    "\n".join(f"name_{n}.py" if n % 20 else f"\n./folder{n}:" for n in range(90)),
]
PLAIN_OUTPUTS = sorted(kind for kind in OUTPUTS if "json" not in kind)


def spoiled(draw, text):
    for _ in range(draw.choice([0, 0, 1, 4])):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice(AWKWARD) + text[at + draw.choice([0, 0, 1, 90]) :]
    return text


def hits(draw, file):
    root, lines = draw.choice(["", "/srv/app/"]), []
    for path in ("src/a-1-b.py", "src/m.py"):
        for n, line in list(enumerate(file, 1))[draw.randrange(9) :][:25]:
            sign = draw.choice(":--")
            lines.append(f"{'' if ':' in sign + line else root}{path}{sign}{n}{sign}{line}")
        lines.append("--")
    return "\n".join(lines)


def step(draw, file, sent):
    """One that holds no JSON document, so that it must come back to the byte. It may edit `file`."""
    start = draw.choice([0, 0, draw.randrange(len(file))])
    part, path = file[start : start + draw.choice([15, 60, 999])], draw.choice(["/a/m.py", "/b/m.py"])
    text, wrap = "\n".join(part), WRAPPERS[draw.choice(sorted(WRAPPERS))]
    if draw.random() < 0.3:
        wrap = lambda text: json.dumps({"output": text, "exit_code": 1}, separators=(",", ":"))  # noqa: E731
    match draw.randrange(14):
        case 0 | 1 | 2:
            return read(path, part, start + draw.choice([1, 1, 990]), draw.choice(STYLES[:2] + STYLES))
        case 3:
            return shell(f"cat {path}", wrap(text))
        case 4:
            return shell(f"nl -ba {path}", read(path, part, start + 1, "{:6}\t{}")[2])
        case 5:
            new = code(draw.randint(1, 5), f"new{draw.randrange(99)}")
            file[start : start + 2] = new
            excerpt = read(path, file[max(0, start - 4) : start + len(new) + 4], start + 1)[2]
            return "Edit", {"file_path": path, "new_string": "\n".join(new)}, f"Updated:\n{excerpt}"
        case 6:
            return shell(
                "git diff",
                "diff\n@@ -1 +1 @@\n" + "\n".join("+ -"[n // 20 % 3] + x for n, x in enumerate(part)),
            )
        case 7:
            return "Grep", {"pattern": "x"}, hits(draw, file)
        case 8 if sent:
            lookalike = draw.choice([*LOOKALIKES, *sent])
            return draw.choice([shell("make", lookalike), read(path, [*part, *lookalike.split("\n")])])
        case 9:
            log = mixed_log(draw.choice(sorted(LOG_LAYOUTS)), 80, draw.randrange(3)).split("\n")
            numbered = read("/a/app.log", log, draw.choice([1, 960]), draw.choice(STYLES))
            return draw.choice([numbered, shell("docker logs a", wrap("\n".join(log)))])
        case 10:
            output = draw.choice([hits(draw, file), *SMALL_OUTPUTS])
            return draw.choice([shell("make", wrap(output)), read("/a/make.out", output.split("\n"))])
    output = OUTPUTS[draw.choice(PLAIN_OUTPUTS)](draw.choice([12, 40]), draw.randrange(2))
    return shell("make", wrap(re.sub(r"\x1b\[[\d;]*m", "", output)))


def session(seed):
    draw, file, steps = random.Random(seed), code(), []
    file[draw.randrange(len(file))] = '    raise KeyError("no such row")'
    for n in range(10):
        name, arguments, text = step(draw, file, forms(*steps) if n in (4, 8) else [])
        steps.append((name, arguments, spoiled(draw, text) + draw.choice(["", "", "\n", *REMINDERS])))
    return steps


def without_spacing(text):
    return re.sub(r"\s|\\+[nrt]", "", text)


@pytest.mark.parametrize("api", USUAL_APIS)
def test_files_and_output_come_back_to_the_byte(api):
    used = set()
    for seed in range(USUAL_APIS.index(api), SEEDS, len(USUAL_APIS)):
        steps = session(seed)
        sent = compressed(request_of(api, steps), api)
        for (*_, text), back in zip(steps, original_results(sent, api), strict=True):
            # Codex's wrapper is JSON, which may lose its spacing.
            assert back == text or ('{"' in text and without_spacing(back) == without_spacing(text)), seed
        used |= set(
            re.findall(r"only some|nearest above|as before|hits by file|letter comes|separated", str(sent))
        )
    assert len(used) == 6


@pytest.mark.parametrize("api", USUAL_APIS)
def test_a_form_needs_no_store_and_stays_when_it_is_sent_back(api):
    for seed in range(5):
        steps, name = session(seed), history_field(api)
        whole, start = compressed(request_of(api, steps), api), compressed(request_of(api, steps[:6]), api)
        assert whole[name][: len(start[name])] == start[name]
        kept = {name: start[name] + request_of(api, steps)[name][len(start[name]) :]}
        assert compressed(kept, api) == compressed(whole, api) == whole


def value(draw, depth=0):
    words = ["a", "b c", "é", 'q"', "x\ny", "\\", "<*>", "", "7", "null", "KeyError", "a\tb", "[{", "😀"]
    match draw.randrange(7 if depth < 3 else 3):
        case 0:
            return draw.choice([None, True, 0, -1.5, 1e30, draw.randrange(999)])
        case 1 | 2:
            return draw.choice([*words, f"https://example.com/item/{draw.randrange(99)}"])
        case 3:
            return {"text": encoded(draw, value(draw, depth + 1))}
        case 4:
            return "\n".join(code(8))
    keys = draw.sample(["identifier", "customer name", "a.b", "unit:price", "isError"], draw.randint(1, 4))
    records = [
        {key: value(draw, 3 if n else depth + 1) for key in keys if draw.random() < 0.97}
        for n in range(draw.choice([2, 12]))
    ]
    return records if draw.random() < 0.6 else {f"key{n}": record for n, record in enumerate(records)}


def encoded(draw, data):
    return json.dumps(data, indent=draw.choice([None, 2]), ensure_ascii=draw.random() < 0.5)


def meaning(data):
    """With the JSON inside strings parsed too, since its spacing may go."""
    if isinstance(data, str) and data.startswith(("{", "[")) and data.endswith(("}", "]")):
        return "json", meaning(json.loads(data, object_pairs_hook=lambda pairs: ("object", pairs)))
    return [meaning(each) for each in data] if isinstance(data, list | tuple) else data


def test_json_comes_back_apart_from_its_spacing():
    changed = []
    for seed in range(3 * SEEDS):
        draw = random.Random(seed)
        text = encoded(draw, [value(draw), value(draw)])
        lines = "\n".join(
            json.dumps({"n": n, "long name": value(draw, 3), "fixed key": 1}) for n in range(12)
        )
        cut = spoiled(draw, text[: draw.randrange(len(text)) + 1])
        in_python = f"content=[Text(text={text!r})] isError=False"
        steps = [("fetch", {}, each) for each in (text, lines, cut, in_python)]
        sent = compressed(request_of("chat", steps))
        back = original_results(sent, "chat")
        assert meaning(back[0]) == meaning(text), seed
        assert list(map(meaning, back[1].split("\n"))) == list(map(meaning, lines.split("\n"))), seed
        assert list(map(without_spacing, back[2:])) == [without_spacing(cut), without_spacing(in_python)], (
            seed
        )
        changed += re.findall(r"records, one|JSON string|Python string|in the next", str(sent))
    assert len(set(changed)) == 4


def test_a_result_that_is_another_results_form_comes_back_as_it_was():
    first = read("/a/m.py", code())
    (form,) = forms(first)
    assert notes.has_notes(form)
    steps = [first, (*first[:2], form)]
    assert original_results(compressed(request_of("chat", steps)), "chat") == [first[2], form]


def test_a_reference_to_what_is_gone_is_an_error():
    sent = compressed(request_of("chat", [read("/a/m.py", code())] * 2))
    del sent["messages"][1:3]
    with pytest.raises(LookupError, match=r"/a/m\.py"):
        original_results(sent, "chat")


def test_no_form_costs_more_tokens_than_its_original():
    for seed in range(15):
        steps = session(seed)
        for (*_, text), form in zip(steps, forms(*steps), strict=True):
            assert form == text or tokens.count(form) < tokens.count(text)


def test_real_sessions_come_back(shared):
    with gzip.open(shared / "trajectories" / "sessions.jsonl.gz") as file:
        for line in file:
            messages = json.loads(line)["messages"]
            texts = [message["content"] for message in messages if message["role"] == "tool"]
            back = original_results(compressed({"messages": messages}), "chat")
            for text, rebuilt in zip(texts, back, strict=True):
                plain = re.sub(r"\x1b\[[\d;]*m", "", text), re.sub(r"\x1b\[[\d;]*m", "", rebuilt)
                assert text == rebuilt or without_spacing(plain[0]) == without_spacing(plain[1])


def test_a_kept_form_goes_out_whole_once_the_caller_trims_what_it_refers_to():
    step, store = read("/a/m.py", code()), distil.SqliteStore()
    kept = compressed(request_of("chat", [step] * 2), store=store)
    assert compressed(kept, store=store) == kept
    del kept["messages"][1:3]
    assert compressed(kept, store=store)["messages"][-1]["content"] == step[2]
