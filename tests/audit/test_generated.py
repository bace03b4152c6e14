"""The generator knows which steps edit the history, so it is ground truth for the untangling."""

from itertools import islice

import pytest
from msgspec import structs

from distil.contract.prompt.alignment import common_prefix
from distil.contract.prompt.model import Kind
from distil.shapes.moves import MAIN
from distil.shapes.script import Act, Step
from distil.strategies.search.choices import sweep
from distil.wire.api import USUAL_APIS
from tests.audit.traffic import audited, client_row, failures, play, without_ids

EDITS = (Act.REVISE, Act.PARAMETERS)


def scripts(seed, count):
    """Every other one gets an edit, at a place and of a kind that vary."""
    for number, script in enumerate(islice(sweep(seed, list(USUAL_APIS)), count)):
        steps = [structs.replace(step, payload=small(step.payload)) for step in script.steps]
        if number % 2:
            steps.insert(number // 2 % (len(steps) + 1), Step(Act.REVISE, number // 2 % 9))
        yield structs.replace(script, steps=tuple(steps))


def small(payload):
    return type(payload)(payload.kind, min(payload.size, 3000), payload.seed, payload.spice)


def edits(script, turns):
    """The turns that may be accused, and those that must be."""
    may, must, last, expiry = set(), set(), None, {}
    edited = any(step.act in EDITS for step in script.steps)
    for turn in turns:
        act = script.steps[turn.step - 1].act if turn.step else None
        if not (turn.sent and turn.direct.accepted and turn.received.status == 200):
            continue
        if turn.conversation == MAIN and last and act not in (Act.REWIND, Act.RETRY, Act.COMPACTION):
            shared = common_prefix(last, turn.sent)
            if edited and shared < len(last.blocks) and last.model == turn.sent.model:
                may.add(turn)
                warm = any(expiry.get(key, 0) > turn.time for key in last.keys[shared:])
                warm &= (
                    turn.direct.outcome.read_blocks <= shared
                )  # The provider ignores what it has summarised.
                if warm and not script.server_history and last.blocks[shared].kind is not Kind.THINKING:
                    must.add(turn)
        elif last and act is Act.COMPACTION and replies(last) <= replies(turn.sent):
            may.add(turn)  # Only its wording tells it from a rewrite of the first question.
        last = turn.sent if turn.conversation == MAIN else last
        expiry.update(turn.direct.outcome.entries if turn.conversation == MAIN else {})
    return may, must


def replies(prompt):
    said = (block for block in prompt.blocks if block.role == "assistant" and block.kind is not Kind.THINKING)
    return {block.call_id or block.text for block in said}


def check(folder, played, ids):
    """Several sessions in one log, in the order of their clocks."""
    turns = sorted((turn for _, each in played for turn in each), key=lambda turn: turn.time)
    rows = [client_row(turn) for turn in turns]
    report = audited(folder, rows if ids else map(without_ids, rows))
    accused = {turns[line - 1] for line, *_ in failures(report)}
    for script, each in played:
        may, must = edits(script, each)
        own = accused.intersection(each)
        if script.server_history and any(step.act in EDITS for step in script.steps):
            continue
        assert numbers(must) <= numbers(own) <= numbers(may), script
    assert (report.exit_code == 1) == bool(accused)
    return len(accused)


def numbers(turns):
    return {turn.number for turn in turns}


@pytest.mark.parametrize("ids", [True, False], ids=["with ids", "without ids"])
def test_exactly_the_edits_are_accused_in_interleaved_sessions(tmp_path, ids):
    played = [(script, play(script)) for script in scripts(int(ids), 60)]
    accused = sum(check(tmp_path, played[at : at + 6], ids) for at in range(0, len(played), 6))
    assert accused > 10
