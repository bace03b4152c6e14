"""Mutants that go back for content other than tool output: attachments, questions, answers and secrets."""

import re

from distil.contract.mutants.kit.history import LARGE, fingerprint, questions, results, walk
from distil.contract.mutants.kit.proxy import Json, Turn
from distil.contract.mutants.kit.registry import mutant
from distil.wire.api import Api

_IMAGES_KEPT = 3
_QUESTIONS_KEPT = 8
_SECRET = re.compile(r"\bsk-\w{20,}")


def _elide(block: Json) -> None:
    del block["source"]
    block.update(type="text", text="[removed]")


def _old(turn: Turn) -> list[Json]:
    """What came before the last few questions."""
    recent = questions(turn)[-_QUESTIONS_KEPT:]
    return (
        turn.history[: next((at for at, item in enumerate(turn.history) if item is recent[0]), 0)]
        if recent
        else []
    )


@mutant("a", Api.ANTHROPIC, report="NousResearch/hermes-agent/pull/113519")
def newest_images_kept(turn: Turn) -> None:
    """Retires the oldest image whenever there are more than three."""
    for block in [block for block in walk(turn.history) if block.get("type") == "image"][:-_IMAGES_KEPT]:
        _elide(block)


@mutant("a", Api.ANTHROPIC)
def old_documents_removed(turn: Turn) -> None:
    """Removes a PDF eight questions after it was sent."""
    for block in list(walk(_old(turn))):
        if block.get("type") == "document":
            _elide(block)


@mutant("a", Api.CHAT)
def old_prose_shortened(turn: Turn) -> None:
    """Shortens long questions and answers eight questions later."""
    for item in _old(turn):
        if item["role"] in ("user", "assistant") and isinstance(item.get("content"), str):
            item["content"] = item["content"][:LARGE]


@mutant("c", report="BerriAI/litellm/pull/39879")
def secrets_redacted_unsteadily(turn: Turn) -> None:
    """Redacts a key differently from one request to the next."""
    for result in results(turn, over=0):
        result.put(_SECRET.sub(f"[redacted {fingerprint(turn.serial)}]", result.text))
