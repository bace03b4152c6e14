"""(r) Request fidelity: nothing that steers the model vanishes on its way to the provider.

That covers the system text, each tool and its options, questions, calls and results with every field of
theirs, and the request's parameters. A value that is overridden has vanished too. To shorten, redact, add,
sort or rename is no violation, and neither is a summary in the place of earlier turns.
"""

from distil.contract.clauses import Audit, Clause, Comparisons, History, Violation
from distil.contract.clauses.side_requests import batched_turns
from distil.contract.history.losses import CHANGED, ERROR_FLAG, Loss, losses_in
from distil.contract.history.turn import Turn

_ONLY_A_NAME = "the model's alias stands for a model alone, and not for settings too"


def check(history: History) -> Comparisons:
    accepted = {turn: losses for turn, losses in history.losses.items() if turn.direct.accepted}
    batched = losses_in(list(batched_turns(history))) if history.answers_calls else {}
    for turn, losses in (accepted | batched).items():
        if not losses:
            yield None
        for loss in {(loss.verb, loss.what): loss for loss in reversed(losses)}.values():
            code, symptom = f"{loss.verb}-{loss.what.code}", f"{loss.verb} {loss.what.words}"
            message, evidence = f"{symptom} on its way to the provider", (loss.path, loss.before, loss.after)
            yield Violation(turn, code, symptom, message, *evidence, assumption=_doubt(turn, loss))


def _doubt(turn: Turn, loss: Loss) -> str:
    sent, forwarded = turn.sent, turn.forwarded
    if turn.cloud and not (turn.is_translated or loss.removes_tokens or loss.what is ERROR_FLAG):
        return f"the {turn.cloud} route takes {loss.what.words}"
    is_a_setting = sent and forwarded and sent.model != forwarded.model and loss.path in sent.fields
    return _ONLY_A_NAME if is_a_setting and loss.verb == CHANGED else ""


CLAUSE = Clause(
    "r",
    "request fidelity",
    "nothing that steers the model vanishes",
    check,
    priced=False,
    audit=Audit.NO_MISS,
)
