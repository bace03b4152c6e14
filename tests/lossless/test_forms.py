"""What each lossless form shows a model, for each client's way of reading, searching and running."""

import json

import pytest

from distil import Settings
from tests.digests import samples
from tests.lossless.rig import (
    READS,
    REMINDER,
    code,
    compressed,
    exact_forms,
    forms,
    numbered,
    read,
    request_of,
    shell,
)

FILE = "\n".join(code()) + "\n"


@pytest.mark.parametrize("client", list(READS)[:4])
def test_a_read_tools_numbers_are_thinned(client):
    (form,) = exact_forms(READS[client](FILE))
    assert "[lines 1-151, only some numbered]" in form
    assert "\n".join(code()[26:50]) in form
    kept = [n for n in range(2, 151) if any(f"\n{n}{gap}" in form for gap in "\t→:")]
    assert kept == [26, 51, 76, 101, 126]
    assert all(code()[n - 1].startswith("def ") for n in kept)


def test_a_file_without_definitions_keeps_every_fiftieth_number():
    (form,) = exact_forms(read("/a.txt", [f"word {n}" for n in range(1, 160)]))
    assert [line for line in form.split("\n") if "\t" in line] == [
        f"{n}\tword {n}" for n in (1, 51, 101, 151)
    ]


def test_numbers_stay_on_failures_far_down_a_file_and_where_a_line_could_pass_for_numbered():
    lines = [*code(9), "raise KeyError(name)", "7: seven", *code(9)]
    (form,) = exact_forms(read("/a.py", lines, 920))
    assert "\n965\traise KeyError(name)\n966\t7: seven\ndef step_0" in form
    assert all(f"\n{n}\t" in form for n in range(1000, 1012))


@pytest.mark.parametrize("command", ["nl -ba a.py", "cat -n a.py"])
def test_numbers_that_were_asked_for_stay_even_if_the_lines_are_in_view(command):
    _, form = exact_forms(read("a.py", code()), shell(command, numbered(FILE, "{:6}\t{}")))
    assert all(f"{n}\t{line}\n" in form for n, line in enumerate(code(), 1))


@pytest.mark.parametrize("client", READS)
def test_a_file_that_is_read_again_shows_only_the_functions_around_a_change(client):
    edited = FILE.replace("step_offset(15)", "0")
    _, form = exact_forms(READS[client](FILE), READS[client](edited))
    assert "\n".join(edited.split("\n")[80:88]) in form.replace("80\t", "")
    assert len(form) < len(FILE) / 3
    assert "/srv/a.py" in form
    assert ("code" in form) == client.startswith("codex")


def test_a_reference_gives_the_full_path_the_files_own_numbers_and_which_read_is_meant():
    *_, form = exact_forms(
        read("/srv/one/a.py", code()[50:], 51),
        read("/srv/two/a.py", code(name="other")),
        read("/srv/one/a.py", code(name="newer")),
        read("/srv/one/a.py", code()[60:100], 71),
    )
    assert form.split("\n")[2] == (
        "[lines 72-110 are the same as lines 62-100 in the result of Read /srv/one/a.py (2nd nearest above)]"
    )


def test_where_the_files_numbers_are_unknown_a_reference_gives_none():
    first, again = ("\n".join(code()[start:]) for start in (40, 60))
    _, form = exact_forms(shell("sed -n '41,$p' a.py", first), shell("sed -n '61,$p' a.py", again))
    assert form.split("\n")[:2] == [
        code()[60],
        "[the next 89 lines are the same as those after the preceding line "
        "in the result of Bash `sed -n '41,$p' a.py` (nearest above)]",
    ]


def test_a_read_and_a_diff_refer_to_what_the_agent_wrote():
    write = "Write", {"file_path": "/a.py", "content": FILE}, "Done."
    diff = "@@ -0,0 +1,150 @@\n".join(["+++ b/a.py\n", "\n".join("+" + line for line in code())])
    _, reread, shown = exact_forms(write, read("/a.py", code()), shell("git diff", diff))
    assert 'in the "content" of Write /a.py' in reread
    assert (
        '[the next 150 lines, after a leading "+", are the same as the first ones in the "content"' in shown
    )


@pytest.mark.parametrize("wrap", samples.WRAPPERS.values(), ids=samples.WRAPPERS)
def test_exit_codes_stay_when_output_repeats(wrap):
    text = wrap(samples.commits())
    _, form = exact_forms(shell("git log", text), shell("git log", text))
    assert len(form) < len(text) / 4
    assert all(line in form for line in text.split("\n") if "xit" in line[:12])


def test_nothing_is_referred_to_that_the_provider_may_clear():
    request = request_of("anthropic", [read("/a.py", code())] * 2)
    assert "nearest above" in str(compressed(request, "anthropic"))
    request["context_management"] = {"edits": [{"type": "clear_tool_uses_20250919"}]}
    assert "nearest above" not in str(compressed(request, "anthropic"))


def test_boilerplate_is_shown_once():
    first, second = exact_forms(shell("a", "one" + REMINDER), shell("b", "two" + REMINDER))
    assert first.endswith(REMINDER)
    assert second.startswith("two\n\n[the same <system-reminder> as before]\n")


DATA = {
    "users.json": json.dumps(samples.records(100), indent=2),
    "users.jsonl": "\n".join(map(json.dumps, samples.records(100))),
    "users.csv": samples.table(100),
    "users.tsv": "\n".join(f"{n}\tuser number {n}" for n in range(1, 99)),
    "bundle.json": json.dumps({"source": FILE}),
}


@pytest.mark.parametrize("name", DATA)
def test_a_data_file_stays_as_it_is(name):
    for step in (shell(f"cat {name}", DATA[name]), ("read_file", {"file_path": name}, DATA[name])):
        assert forms(step) == [DATA[name]]


SHOWING = [
    *("cat <users.json", "/bin/cat users.json", "tac users.json", "type users.json", "batcat -p users.json"),
    *(
        'for f in *.json; do cat "$f"; done',
        "ls *.json | xargs cat",
        "cat data/{a,b}.json",
        "cat app/[id]/a.json",
    ),
    *("jq . users.json", "python -m json.tool users.json", 'grep "" users.json', r'cat "C:\data\users.json"'),
    *("python -c \"print(open('a.json').read())\"", "node -e \"console.log(fs.readFileSync('a.json'))\""),
]


@pytest.mark.parametrize(
    "call",
    [
        *(("Bash", {"command": command}) for command in SHOWING),
        *(
            (name, {"path": "a.json"})
            for name in ("FileRead", "file-read", "show_file", "load_file", "fsRead")
        ),
        ("files", {"action": "read", "path": "a.json"}),
        ("shell", {"commands": ["ls", "cat a.json"]}),
        ("local_shell", {"action": {"type": "exec", "command": ["cat", "a.json"]}}),
        ("run_command", {"CommandLine": "cat a.json"}),
    ],
)
def test_a_data_file_stays_however_it_is_shown(call):
    for settings in (Settings(), Settings(lossless=False)):
        assert forms((*call, DATA["users.json"]), settings=settings) == [DATA["users.json"]]


@pytest.mark.parametrize(
    "command", ["cat $LOG", "cat $DIR/a.log", "jq .items a.json", "curl -s a/b.json | jq ."]
)
def test_output_is_not_taken_for_a_file(command):
    assert "one a line" in forms(shell(command, DATA["users.json"]))[0]


@pytest.mark.parametrize(
    "line", ["exitCode: 1", "Return code: 1", "[exit 1]", "rc=1", "EXIT CODE: 1", "exited (1)"]
)
def test_an_exit_code_stays_however_it_is_worded(line):
    step = shell("make", f"{samples.commits()}{line}\n{FILE}")
    assert f"\n{line}\n" in exact_forms(step, step)[1]


@pytest.mark.parametrize("name", samples.SOURCES)
def test_a_source_file_stays_as_it_is(name):
    assert forms(shell("cat ./file", samples.SOURCES[name])) == [samples.SOURCES[name]]


def test_json_comes_out_of_its_wrappers_and_its_records_become_rows():
    stock = {f"sku{n}": {"size": n, "look": {"colour": f"tone {n}"}, "sold": False} for n in range(12)}
    inner = json.dumps({"content": [{"type": "text", "text": json.dumps(stock, indent=2)}]}, indent=2)
    (form,) = forms(("fetch", {}, f"content=[TextContent(text={inner!r})]"))
    assert "\\" not in form
    assert (
        'fill each <*> of: "<*>":{"size":<*>,"look":{"colour":"tone <*>"},"sold":false}]\nsku0\t0\t0\n'
        in form
    )


def test_a_log_is_a_template_and_columns_with_its_failures_whole():
    failure = "2026-05-01T10:00:20Z ERROR api GET /orders/77 500 10ms req=0a0a0a0a zone=eu\n"
    (form,) = exact_forms(shell("docker logs api", samples.log(30) + failure + samples.log(30, 1)))
    assert "of: 2026-05-01T10:00:<*> INFO api GET /<*> 200 <*> req=<*> zone=eu]" in form
    assert f"\n{failure}" in form


def test_search_hits_stand_under_their_path_with_every_number():
    lines = [(n, ":" if n == 3 else "-", line) for n, line in enumerate(code(4), 1)]
    text = "\n".join(f"src/shop/cart.py{sign}{n}{sign}{line}" for n, sign, line in lines)
    (form,) = exact_forms(("Grep", {"pattern": "total"}, text))
    assert form.split("\n")[:-1] == [
        "[the next 21 lines are hits by file in src/shop/]",
        "cart.py:",
        *(f"{n}{sign}{line}" for n, sign, line in lines),
    ]


HITS = [
    f"services/billing/{name}.py:{n}:{line}"
    for name in ("cart", "tax/rates", "stock")
    for n, line in enumerate(code(3, name[:3]), 1)
]


def test_a_reference_among_hits_leaves_the_name_of_every_file():
    steps = [("Grep", {"pattern": "x"}, "\n".join(hits)) for hits in (HITS[:40], HITS)]
    _, form = exact_forms(*steps)
    assert "nearest above" in form
    assert {"cart.py:", "tax/rates.py:", "stock.py:"} <= set(form.split("\n"))


def test_output_that_the_client_saved_is_shortened_when_it_is_read_but_a_file_like_it_is_not():
    cut = shell("grep -rn x .", "Output too large (40KB). Full output saved to: /tmp/out/1.txt\n")
    _, saved, other = exact_forms(cut, read("/tmp/out/1.txt", HITS[:20]), read("/tmp/out/2.txt", HITS[20:]))
    assert "hits by file" in saved
    assert "\n".join(HITS[21:]) in other


@pytest.mark.parametrize("layout", samples.LOG_LAYOUTS)
def test_a_log_of_several_messages_has_a_pattern_for_each_in_any_layout(layout):
    text = samples.mixed_log(layout)
    for step in (shell("docker logs api", text), read("/var/app.log", text.split("\n"))):
        (form,) = exact_forms(step)
        assert len(form) < 0.66 * len(step[2])
        assert all(line in form for line in text.split("\n") if "ERROR" in line)


def test_the_end_of_a_mixed_log_is_found_again_in_the_whole():
    lines = samples.mixed_log("iso", 400).split("\n")
    _, whole = exact_forms(
        shell("tail app.log", "\n".join(lines[203:])), shell("cat app.log", "\n".join(lines))
    )
    assert whole.count("\n") < 230


def test_records_of_several_shapes_and_lists_of_records_become_rows():
    legs = [{"flight_number": f"HAT{n}", "origin_airport": "SFO", "free_seats": n} for n in range(12)]
    cards = [{"kind_of_payment": "gift card", "amount_left": n, "currency_code": "EUR"} for n in range(12)]
    texts = [
        json.dumps(x, separators=(",", ":")) for x in ([legs[n : n + 2] for n in range(8)], legs + cards)
    ]
    pairs, mixed = forms(*[("search", {}, text) for text in texts])
    assert "\nHAT0\t0\tHAT1\t1\n" in pairs
    assert (mixed.count("flight_number"), mixed.count("amount_left")) == (1, 1)


def test_a_diffs_header_names_its_file_once():
    path, hunk = "services/billing/cart.py", "@@ -1 +1 @@\n-a = 1\n+a = 2"
    text = f"diff --git a/{path} b/{path}\nindex 1a2b3c4..5d6e7f8 100644\n--- a/{path}\n+++ b/{path}\n{hunk}"
    (form,) = exact_forms(shell("git diff", text))
    assert form.startswith(f"[git diff with a and b at {path}, index 1a2b3c4..5d6e7f8 100644]\n{hunk}\n")


def test_go_tests_that_pass_are_named_once():
    passes = "".join(
        f"=== RUN   TestCart{n}\n=== RUN   TestCart{n}/empty\n"
        f"--- PASS: TestCart{n} (0.00s)\n    --- PASS: TestCart{n}/empty (0.00s)\n"
        for n in range(6)
    )
    failure = "=== RUN   TestTax\n--- FAIL: TestTax (0.00s)"
    (form,) = exact_forms(shell("go test -v", passes + failure))
    assert form.count("TestCart3/empty") == 1
    assert failure in form


def test_a_long_list_of_names_goes_on_one_line():
    names = [f"test_{name}_{n}.py" for n in range(9) for name in samples.NAMES]
    (form,) = exact_forms(shell("ls -R", "\n".join([".:", *names, "", "./old:", *names, ""])))
    assert "\n{0}\n\n./old:\n{0}\n".format(" ".join(names)) in form


def test_an_edits_excerpt_refers_to_its_own_call():
    edit = "Edit", {"file_path": "/a.py", "new_string": FILE}, "Updated:\n" + numbered(FILE, "{}\t{}")
    assert 'in the "new_string" of this call]' in exact_forms(edit)[0]


def test_a_reference_tells_calls_apart_by_the_values_of_their_arguments():
    steps = [("execute", {"server": "fetch", "params": {"url": "a.org/" + "x" * 99}}, FILE)] * 2
    assert "the result of execute `fetch a.org/xxx" in exact_forms(*steps)[1]


def test_colours_go_except_on_a_failure():
    failure = "\x1b[31mFAILED\x1b[0m test_total"
    (form,) = forms(shell("make", "\x1b[32mpassed\x1b[0m one\n\x1b[32mpassed\x1b[0m two\n" + failure))
    assert form == f"passed one\npassed two\n{failure}"


def test_a_failure_is_not_left_to_a_call_that_may_carry_it_escaped():
    text = FILE + 'raise KeyError("no such row")\n' + FILE.replace("step", "next")
    _, form = exact_forms(("Write", {"path": "a.py", "content": text}, "Done."), shell("cat a.py", text))
    assert "nearest above" in form
    assert '\nraise KeyError("no such row")\n' in form


def test_an_edits_confirmation_does_not_repeat_its_long_path():
    path = "/home/dev/work/shop/.worktrees/3/services/billing/internal/pricing/discount_rules_test.go"
    said = [f"The file {path} has been updated.", f"The file {path}.bak was made.", f"ERROR: in {path} here"]
    said.append(f"The file [path as in the call] is {path} and no other.")
    first, *others = exact_forms(*[("Edit", {"file_path": path}, text) for text in said])
    assert first.startswith("The file [path as in the call] has been updated.\n")
    assert others == said[1:]
