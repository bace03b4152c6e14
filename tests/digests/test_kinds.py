"""Each kind of content is shortened, and what a reader needs from it is still there."""

import json
import pprint
import re

import pytest

from distil.compressor.digests import digest
from tests.digests import samples
from tests.digests.samples import HANDLE, lines, shrunk


def test_a_log_states_its_count_constants_and_ranges():
    short = shrunk(samples.log(), 0.1)
    assert "[120 lines, 2 shown: {2026-05-01T10:00:00Z..2026-05-01T10:01:59Z} INFO api GET /{" in short
    assert "/{1000..1119 each once} 200 {10..49}ms req={120 distinct} zone=eu]" in short
    assert "[… 118 lines]" in short


@pytest.mark.parametrize("layout", samples.LOG_LAYOUTS)
def test_a_log_is_known_by_its_times_whatever_its_layout(layout):
    text = samples.mixed_log(layout)
    assert text.split("\n")[50] in shrunk(text, 0.15).split("\n")


@pytest.mark.parametrize(
    "line",
    [
        "a1b2c3d4 (Mira 2026-01-18 18:57:00 +0000 {n}) total += {word}(item)",
        'start_{n} = "2026-01-18 18:57:00 in the morning"',
        "# 18:57:00 step {n} of the night",
        "    at 18:57:00 do step {n}",
        "+2026-01-18 18:57:00 INFO step {n} done",
    ],
)
def test_source_that_holds_a_time_is_no_log(line):
    assert (
        digest(lines(*(line.format(n=n, word=samples.NAMES[n % 4]) for n in range(99))), handle=HANDLE)
        is None
    )


@pytest.mark.parametrize(
    "odd",
    [
        "2026-05-01T10:00:30Z INFO api shutting down",
        "2026-05-01T10:00:30Z INFO api GET /users/7 404 12ms req=0a0a0a0a zone=eu",
        "2026-05-01T10:00:30Z INFO api GET /users/7 200 9000ms req=0a0a0a0a zone=eu",
        "2026-05-01T10:00:30Z WARN api GET /users/7 200 12ms req=0a0a0a0a zone=eu",
    ],
)
def test_an_unusual_log_line_stays_in_place(odd):
    assert f"lines]\n{odd}\n[… " in shrunk(samples.log(50) + odd + "\n" + samples.log(50, seed=1), 0.15)


@pytest.mark.parametrize(
    "form",
    [
        "2026-05-01 10:00:N,120 - shop - INFO - job N done",
        "May  1 10:00:N host shop[7]: job N done",
        "time=2026-05-01T10:00:NZ level=info job N done",
        "I0501 10:00:N.000001 7 main.go:9] job N done",
        "INFO:shop: job N done",
        "[worker-1] INFO job N done",
        "17670000N.250 info job N done",
        "web-1  | 10:00:N job N done",
    ],
)
def test_the_common_log_formats_are_known(form):
    rows = [
        re.sub(r"N(?!F)", str(i), form) + "\n" + form.replace("job N done", "idle") for i in range(10, 60)
    ]
    text = re.sub(r"N(?!F)", "10", lines(*rows))
    assert " job {10..59 each once} done]" in shrunk(text, 0.25)


def test_every_server_error_stays():
    errors = [f'10.0.0.1 - - [01/May/2026:10:00:{i} +0000] "GET /a HTTP/1.1" 503 12' for i in range(10, 30)]
    good = [error.replace(" 503 ", " 200 ") for error in errors]
    assert lines(*errors) in shrunk(lines(*good * 2, *errors, *good * 2), 0.4)


def test_messages_of_one_build_are_not_mixed_up():
    messages = ["cache was warmed", "user logged out"] * 20
    short = shrunk(lines(*(f"10:00:{i + 10} INFO {message}" for i, message in enumerate(messages))), 0.4)
    assert "} INFO cache was warmed]" in short
    assert "} INFO user logged out]" in short


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("tests/test_a.py::test_b[N] PASSED [ 10%]", "tests/test_a.py::test_c FAILED [ 50%]"),
        ("[gw0] [ 10%] PASSED tests/test_a.py::test_b[N]", "[gw1] [ 50%] FAILED tests/test_a.py::test_c"),
        ("test_N (shop.Cart.test_N) ... ok", "test_c (shop.Cart.test_c) ... FAIL"),
        ("test cart::adds_N ... ok", "test cart::drops ... FAILED"),
        ("    ✓ adds item N (2 ms)", "    ✕ drops an item (3 ms)"),
        ("=== RUN   TestAdd/N\n--- PASS: TestAdd/N (0.00s)", "=== RUN   TestDrop\n    a_test.go:9: got 1"),
        (
            "[ RUN      ] Cart.Add/N\n[       OK ] Cart.Add/N (0 ms)",
            "[ RUN      ] Cart.Drop\na.cc:9: Failure",
        ),
        ("# Subtest: adds N\nok N - adds N\n  ---\n  duration_ms: 1\n  ...", "# Subtest: drops\nnot ok 9"),
    ],
)
def test_passing_tests_become_a_count(passing, failing):
    passes = [passing.replace("N]", f"{i}]").replace("_N", f"_{i}").replace("/N", f"/{i}") for i in range(30)]
    passes = [line.replace(" N", f" {i}") for i, line in enumerate(passes)]
    short = shrunk(lines(*passes, failing, *passes, "1 failed, 60 passed"), 0.3)
    assert short.count("[… 30 passed") == 2
    assert f"\n{failing}\n" in short
    assert "\n1 failed, 60 passed\n" in short


def test_a_skipped_test_is_not_counted_as_passed():
    skipped = "tests/test_cart.py::test_tax SKIPPED (no rates) [ 61%]"
    assert f"[… 60 passed: tests/test_cart.py::test_total]\n{skipped}" in shrunk(
        samples.pytest_run() + skipped, 0.1
    )


def test_build_steps_are_counted_and_named():
    short = shrunk(samples.build(100) + "warning: unused import\n --> src/lib.rs:3:5\n", 0.3)
    assert "[… 98 lines: Compiling ×98 (crate1 v1.0.1, crate2 v1.0.2" in short
    assert "warning: unused import\n --> src/lib.rs:3:5\n" in short


def test_colours_and_redrawn_progress_go_but_a_failure_keeps_its_bytes():
    bar = "".join(f"\rfetching {i}%" for i in range(101))
    failure = "\x1b[31merror\x1b[0m: no space"
    assert shrunk(lines(bar, "\x1b[32mfetched\x1b[0m", failure), 0.2).startswith(
        lines("fetching 100%", "fetched", failure)
    )


def test_a_listing_keeps_each_name_and_size():
    short = shrunk(samples.listing(), 0.5)
    assert short.count("-rw-r--r--") == 1
    assert all(f"part_0_{i}.py {100 + i}" in short for i in range(30))


def test_paths_share_their_directory():
    assert "./services/shop/users/{part_0_10.py,part_0_11.py," in shrunk(samples.paths(), 0.6)


def test_a_commit_keeps_its_id_message_files_and_tally():
    text = samples.commits()
    short = shrunk(text, 0.65)
    assert short.startswith(f"{text[7:17]} May 1 2026 10:00 +0200 Dev <dev@example.com>: Change number 0\n")
    assert (
        "10:09 Dev: Change number 9\n shop/cart.py ±11; 1 file changed, 10 insertions(+), 1 deletion(-)"
        in short
    )


def test_a_diff_keeps_its_hunks_and_counts_a_lock_file():
    def file(name, hunk):
        return f"diff --git a/{name} b/{name}\nindex 1..2 100644\n--- a/{name}\n+++ b/{name}\n{hunk}"

    hunk = "@@ -1,40 +1,41 @@\n" + "    Compiling the same line\n" * 40 + "-old = 1\n+new = 2\n"
    lock = "@@ -0,0 +1,200 @@\n" + lines(*(f'+checksum = "{i:040}"' for i in range(200)))
    short = shrunk(file("cart.py", hunk) + file("Cargo.lock", lock), 0.2)
    assert f"diff --git a/cart.py b/cart.py\n{hunk}" in short
    assert "in all +200 -0]" in short


def test_search_hits_keep_their_text_under_one_path():
    context = "services/shop/stock.py-41-    return total\n"
    short = shrunk(samples.hits() + context, 0.7)
    assert "services/shop/users.py:\n11:    total_0 = add(10)\n12:" in short
    assert "add(39)\n41-    return total\n" in short


def test_labelled_search_hits_lose_their_labels():
    text = "Found 60 matches\n/shop/cart.py:\n" + "".join(f"  Line {i}: add({i})\n\n" for i in range(60))
    assert "/shop/cart.py:\n0: add(0)\n1: add(1)\n" in shrunk(text, 0.75)


@pytest.mark.parametrize("delimiter", [",", "\t", ";", " | "])
def test_a_long_table_is_sampled_and_summarised(delimiter):
    odd = delimiter.join(["80", "orders", "20.0", "us"])
    short = shrunk(samples.table(delimiter=delimiter) + odd + "\n" + odd.replace("us", "eu"), 0.3)
    assert f"\n{odd}\n" in short
    assert "[82 rows, 5 shown: id={0..80}; kind={orders×22|users×20|carts×20|stock×20}; price={" in short


def test_a_short_table_is_left_whole():
    assert digest(samples.table(28), handle=HANDLE) is None


def test_a_padded_table_loses_its_padding():
    rows = [f"{f'web-{i}':40}1/1     Running     {i}d" for i in range(20)]
    assert "web-19\t1/1\tRunning\t19d\n" in shrunk(lines(f"{'NAME':40}READY   STATUS      AGE", *rows), 0.5)


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        lambda rows: json.dumps({"total": 60, "items": rows}, indent=2),
        lambda rows: lines(*map(json.dumps, rows)),
        pprint.pformat,
    ],
)
def test_records_are_sampled_and_summarised(spell):
    rows = samples.records()
    rows[30]["error"] = "TimeoutError: no reply"
    short = shrunk(spell(rows), 0.25).replace("'", '"')
    assert '"error": "TimeoutError: no reply"' in short
    assert 'all have "zone":"eu"]' in short
    assert "id={0..59 each once}" in short
    assert '"carts"×15' in short


def test_json_that_a_client_cut_is_still_folded():
    text = json.dumps(samples.records(200), indent=2)
    short = shrunk(f"{text[:8000]}\n\n... [900 characters truncated] ...\n\n{text[9000:]}", 0.1)
    assert "... [900 characters truncated] ..." in short
    assert short.count("records as rows") == 2


def test_records_that_hold_source_all_survive():
    rows = [{"file": "shop/cart.py", "line": i, "text": f"add(item_{i})"} for i in range(50)]
    short = shrunk(json.dumps({"matches": rows}), 0.5)
    assert all(f'\n{i},"add(item_{i})"\n' in short for i in range(50))


def test_a_large_document_loses_only_its_indentation():
    value = {f"part {i}": {"needs": {"left": [i, 2], "right": "a  b"}} for i in range(100)}
    assert json.loads(shrunk(json.dumps(value, indent=4), 0.5).rpartition("\n")[0]) == value


@pytest.mark.parametrize("ascii_only", [False, True])
def test_output_inside_code_mode_json_is_digested_in_place(ascii_only):
    failure = 'ERROR cannot open "café.db"'
    text = json.dumps({"exit_code": 1, "output": samples.log() + failure}, ensure_ascii=ascii_only)
    envelope = shrunk(text, 0.1).partition("\n")[0]
    assert envelope.endswith(json.dumps(failure, ensure_ascii=ascii_only)[1:] + "}")
    assert json.loads(envelope)["exit_code"] == 1


def test_code_mode_json_cut_inside_an_escape():
    half = json.dumps(samples.log())[1:-1]
    assert "\\…90 tokens truncated…" in shrunk(f'{{"output":"{half}\\…90 tokens truncated…{half}"}}', 0.15)


def test_a_fetched_page_becomes_its_text_and_links():
    short = shrunk(samples.page().replace("</ul>", "</ul><pre>if a &lt; b:\n    go()</pre>&#0;"), 0.5)
    assert "# Stock\n- Item 0 & 0 (/p/0)\n" in short
    assert "if a < b:\n    go()\n&#0;" in short
    assert "tracker" not in short


def test_repeats_are_counted():
    block = "ERROR connection refused\nretrying in a moment\n"
    assert shrunk(block * 40, 0.1).startswith(f"{block}[previous 2 lines repeated 39 more times]\n")


def test_lines_that_differ_in_numbers_are_summarised():
    short = shrunk(samples.training(), 0.25)
    assert "[50 lines, 4 shown: Epoch {1..50 each once}/50 loss {1.510..2.000} seed 0]" in short


def test_a_very_long_log_is_digested_in_pieces_that_miss_no_line(monkeypatch):
    monkeypatch.setattr("distil.compressor.digests._LARGEST_WHOLE", 5000)
    monkeypatch.setattr("distil.compressor.digests._PIECE", 3000)
    counts = re.findall(r"\[(\d+) lines, \d+ shown", shrunk(samples.log(), 0.5))
    assert (len(counts), sum(map(int, counts))) == (3, 120)


def test_a_very_long_line_of_records_is_digested_in_pieces_that_miss_none(monkeypatch):
    monkeypatch.setattr("distil.compressor.digests._LARGEST_WHOLE", 5000)
    monkeypatch.setattr("distil.compressor.digests._PIECE", 5000)
    counts = re.findall(r"\[(\d+) records, \d+ shown", shrunk(json.dumps(samples.records(300)), 0.5))
    assert (len(counts), sum(map(int, counts))) == (4, 300)
