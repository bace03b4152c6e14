"""A summary says nothing false of the values that it stands for."""

import pytest

from distil.compressor.digests.summary import describe


@pytest.mark.parametrize(
    ("spelling", "summary"),
    [
        ("worker-{}", "worker-{0..7 each once}"),
        ("[pool]-{}", "[pool]-{0..7 each once}"),
        ("--{}", "--{0..7 each once}"),
        ("-1{}", "{-17..-10 each once}"),
        ("drift=-1{}ms", "drift={-17..-10 each once}ms"),
        ("(-1{})", "({-17..-10 each once})"),
    ],
)
def test_a_hyphen_is_a_sign_only_where_a_value_begins(spelling, summary):
    assert describe([spelling.format(n) for n in range(8)], set()) == summary


@pytest.mark.parametrize(
    ("values", "summary"),
    [
        (["a1", "a-2", "a3"], "{a1|a-2|a3}"),
        (["v1.9", "v1.10", "v1.11"], "{v1.9|v1.10|v1.11}"),
        (["", "", "on"], "{empty×2|on}"),
        (["01/May/2026", "never", "03/May/2026"], "{01/May/2026|never|03/May/2026}"),
        ([*map(str, range(20)), "null", "null", ""], "{0..19 each once} or null×2|empty"),
        (["1" * 90, "2" * 90] * 2, "{" + "1" * 79 + "…×2|" + "2" * 79 + "…×2}"),
    ],
)
def test_what_is_no_range_or_is_missing_or_cut_says_so(values, summary):
    assert describe(values, set()) == summary
