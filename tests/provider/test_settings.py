"""Each open question can be answered either way."""

import pytest

from distil.shapes.reply import Text, Thinking
from tests.provider.builders import (
    SHORT,
    assistant,
    bill,
    call,
    chat,
    claude,
    gemini,
    parts,
    provider,
    responses,
    result,
    rule,
    text,
    user,
    words,
)
from tests.provider.test_signatures import say

MARKED = claude([user(text(600, SHORT))], "claude-opus-5-6")
CALLS = assistant(*(call(f"t{n}") for n in range(30)))
RESULTS = user(*(result(f"t{n}") for n in range(30)))
AFTER_CALLS = claude([user(text(600)), CALLS, RESULTS], "claude-opus-5-6", cache_control=SHORT)
OLDER = chat([user(text(2000))], "gpt-5")
LONG_PART = chat([user(text(2000) | {"prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}})])


@pytest.mark.parametrize(
    ("changed", "first", "second", "seconds", "reads"),
    [
        ({"unsure_minimum_tokens": 1024}, MARKED, MARKED, 1, [600, 0]),
        ({"tool_runs_collapse": False}, MARKED, AFTER_CALLS, 1, [600, 0]),
        ({"openai_step_tokens": 512}, OLDER, OLDER, 1, [1920, 1536]),
        ({"openai_zero_retention": True}, OLDER, OLDER, 600, [1920, 0]),
        ({"chat_long_markers": False}, LONG_PART, LONG_PART, 3600, [2000, 0]),
    ],
)
def test_a_setting_changes_what_is_read(changed, first, second, seconds, reads):
    for model, read in zip((provider(), provider(**changed)), reads, strict=True):
        bill(model, first)
        assert bill(model, second, seconds)[1] == read


@pytest.mark.parametrize(("binds", "expected"), [(False, None), (True, "bad_signature")])
@pytest.mark.parametrize(
    ("build", "asking"),
    [(responses, lambda n: user(text(n))), (gemini, lambda n: parts("user", {"text": words(n)}))],
)
def test_other_providers_seals_can_be_bound(binds, expected, build, asking):
    model = provider(all_seals_bind=binds)
    reply = say(model, build([asking(1)]), Thinking("a"), Text("b"))
    assert rule(model, build([asking(1), *reply, asking(1)])) is None
    assert rule(model, build([asking(2), *reply, asking(1)])) == expected


def test_gemini_can_charge_for_writes():
    request = gemini([parts("user", {"text": words(5000)})])
    assert provider(gemini_write_multiplier=2).serve(request, 0).outcome.cost_usd == pytest.approx(
        5000 * 3e-6
    )


def test_anthropic_can_cap_the_number_of_values():
    request = claude([user(text(1))])
    assert [rule(provider(most_json_values=most), request) for most in (10, 9)] == [None, "too_many_values"]
