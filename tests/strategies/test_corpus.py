import ast
import json
import re
from hashlib import sha256
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distil.shapes.payload import Payload, PayloadKind, Spice
from distil.strategies.corpus import TOPICS, render

STAMP = "5ta3p0ne"
sizes = st.integers(0, 3000) | st.integers(0, 300_000)
seeds = st.integers(0, 2**64)
spices = st.sampled_from(Spice)
every_kind = pytest.mark.parametrize("kind", PayloadKind)


@every_kind
@given(sizes, seeds, spices)
def test_the_size_is_about_right_and_the_stamp_changes_nothing_else(kind, size, seed, spice):
    payload = Payload(kind, size, seed, spice)
    text = render(payload, STAMP)
    assert size <= len(text) + 2 <= size * 1.1 + 1000
    assert text[:100].count(STAMP) == text.count(STAMP) == (size > 0)
    assert text.replace(STAMP, "an0ther1") == render(payload, "an0ther1")


def test_size_zero_is_empty():
    assert {render(Payload(kind, 0, 3, spice), STAMP) for kind, spice in product(PayloadKind, Spice)} == {""}


@given(sizes.filter(bool), seeds, spices, st.text())
def test_json_stays_valid(size, seed, spice, echo):
    records = json.loads(render(Payload(PayloadKind.JSON, size, seed, spice), STAMP, echo))
    assert all("index" in record for record in records)


def test_source_is_python_and_no_line_of_it_recurs_in_any_file():
    files = [render(Payload(PayloadKind.SOURCE, 100_000, seed), STAMP) for seed in range(3)]
    ast.parse(files[0])
    lines = [line for text in files for line in text.splitlines() if line]
    assert len(set(lines)) == len(lines)


def test_a_test_run_tallies_its_own_lines():
    text = render(Payload(PayloadKind.TESTS, 9000), STAMP)
    failed, passed = (len(re.findall(f" {word}$", text, re.M)) for word in ("FAILED", "PASSED"))
    assert failed
    assert f" {failed} failed, {passed} passed" in text


@every_kind
@given(seeds)
def test_every_topic_is_in_a_few_lines_of_each_half(kind, seed):
    text = render(Payload(kind, 8000, seed), STAMP)
    for topic in TOPICS:
        assert topic in text[:4000]
        assert topic in text[4000:]
        assert text.count(topic) < text.count("\n") / 16


@pytest.mark.parametrize(
    ("spice", "pattern"),
    [
        (Spice.REPEATS, r"(?m)^(.+\n)\1\1"),
        (Spice.LETTERS, "\u0301.*\u2028.*\x00"),
        (Spice.EMOJI, "🚀"),
        (Spice.SURROGATE, "\ud83d\n"),
        (Spice.NUMBERS, "1.10, 1e400, -0"),
        (Spice.TERMINAL, "\x1b.*\r"),
        (Spice.ONE_LINE, r"\A[^\n]+\Z"),
        (Spice.ECHO, '(?s)Say it again.*"cache_control"'),
        (Spice.SECRETS, r"sk-\w{48} .*@example\.com"),
        (Spice.PROTOCOL, r"data: \[DONE\]"),
        (Spice.STUB, "handle=[0-9a-f]{8}"),
    ],
)
def test_each_spice_shows(spice, pattern):
    assert re.search(pattern, render(Payload(size=600, spice=spice), STAMP, "Say it again"))
    assert not re.search(pattern, render(Payload(size=600), STAMP, "Say it again"))


def test_the_text_never_changes():
    """Saved failures name payloads by their numbers alone."""
    digest = sha256()
    for numbers in product(PayloadKind, (1, 700, 70_000), (0, 12345), Spice):
        digest.update(render(Payload(*numbers), STAMP, "echo").encode("utf-8", "surrogatepass"))
    assert digest.hexdigest()[:16] == "c3d95e5484e68fd3"
