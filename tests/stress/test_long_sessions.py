import json

import pytest

from benchmarks.inputs import Shape
from distil import reference
from distil.contract.clauses import recoverability
from distil.contract.engine.session.runner import SessionRunner
from distil.contract.history import quotes
from distil.contract.prompt import alignment
from distil.contract.prompt.reader import PromptReader
from distil.wire.api import Api
from distil.wire.http import Request

TURNS = 1_000


def prompt(texts):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    body = json.dumps({"model": "claude-sonnet-4-6", "messages": messages}).encode()
    return PromptReader().read(Request("POST", "/v1/messages", {}, body))


def chat(answer, turns=range(TURNS)):
    return [text for turn in turns for text in ("Go on.", f"{answer} {turn}")]


@pytest.mark.parametrize(
    ("forwarded", "expected"),
    [
        pytest.param([*chat("Short"), "Extra."], range(2 * TURNS), id="rewritten"),
        pytest.param(["Extra.", "Yes.", *chat("Long")], range(2, 2 * TURNS + 2), id="added to"),
        pytest.param(
            chat("Long", [*range(300), *range(700, TURNS)]),
            [*range(601), *[None] * 800, *range(601, 1200)],
            id="middle dropped",
        ),
    ],
)
def test_a_long_session_whose_question_repeats_is_aligned(forwarded, expected):
    assert alignment.align(prompt(chat("Long")), prompt(forwarded)) == list(expected)


def test_a_block_moved_in_a_long_session_counts_as_dropped():
    texts = [str(number) for number in range(2 * TURNS)]
    moved = [*texts[2:], *texts[:2], "Extra."]
    assert alignment.align(prompt(texts), prompt(moved)) == [None, None, *range(2 * TURNS - 2)]


def test_no_result_is_searched_twice_for_a_quote(monkeypatch):
    history = SessionRunner(reference.subjects()[0]).run(Shape(40).script(Api.ANTHROPIC, 0), ())
    searches, holds = [], quotes.holds
    monkeypatch.setattr(quotes, "holds", lambda *asked: searches.append(asked[:2]) or holds(*asked))
    assert not any(recoverability.check(history))
    assert 0 < len(searches) == len(set(searches))
