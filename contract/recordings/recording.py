"""What every reader returns: the exchanges, and what their format leaves unknown."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Self

from msgspec import Struct

from distil.contract.recordings.billed import Billed
from distil.contract.recordings.rows import Damage, Rows
from distil.support.errors import InputError
from distil.wire.exchange import Exchange
from distil.wire.lines import Source


class Format(StrEnum):
    EXCHANGE_LOG = "exchange log"
    BODIES = "request bodies"
    HAR = "HAR"
    CASSETTE = "VCR cassette"
    CLAUDE_CODE = "Claude Code transcript"
    CODEX = "Codex transcript"
    GEMINI_CLI = "Gemini CLI transcript"
    OPENCODE = "OpenCode transcript"
    OTLP = "OpenTelemetry export"
    LANGFUSE = "Langfuse export"
    LITELLM = "LiteLLM log"
    BEDROCK = "Bedrock invocation log"
    CLAUDE_TRACE = "claude-trace log"
    BATCH = "batch file"


EXPORTS = (Format.OTLP, Format.LANGFUSE, Format.LITELLM, Format.BEDROCK, Format.CLAUDE_TRACE)
"""The formats whose rows each carry their time, and come in no particular order."""


class NotARecording(InputError):
    """The file is of some other kind, or holds no requests. In a folder it is passed over."""


class Contents(Struct, frozen=True):
    """What a reader made of a file."""

    exchanges: Iterator[Exchange]
    exact_bytes: bool = True
    """Bodies are spelled as they were sent, so `wire` findings mean something."""
    timed: bool = True
    """Otherwise `t` gives the order alone."""
    has_head: bool = True
    """Bodies hold the system text and the tools. Without them, sizes and modelled bills are too low."""
    has_markers: bool = True
    """Otherwise cache markers stand where the client is known to put them."""
    notes: tuple[str, ...] = ()
    """Anything else that the file leaves unknown, as sentences."""
    project: str = ""
    """The folder that its client worked in, if it says."""
    billed: Billed | None = None
    """Its replies with their reported usage, where that is enough to audit it."""


class Recording(Contents, frozen=True, kw_only=True):
    """An open file. Reading `exchanges` to its end closes it, as does `with`.

    `exchanges` may raise InputError part way. It does so at its end if most rows were damaged.
    """

    format: Format
    source: Source
    rows: Rows

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def damage(self) -> Damage:
        """The rows that were left out. It is complete once `exchanges` has been read."""
        return self.rows.damage

    @property
    def limits(self) -> tuple[str, ...]:
        """What the file does not hold, and so cannot be judged, as sentences."""
        flagged = (
            (self.timed, "It holds no times, so expiry and cache lifetimes cannot be judged."),
            (self.exact_bytes, "It does not keep the bytes as sent, so JSON spelling cannot be judged."),
            (
                self.has_head,
                "It lacks the system text or the tool definitions, so changes to them cannot be judged "
                "and modelled sizes are too low.",
            ),
            (
                self.has_markers,
                "It holds no cache markers, so they are assumed to be where the client puts them.",
            ),
        )
        return (*(sentence for held, sentence in flagged if not held), *self.notes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()


def nothing_to_judge(unknown_path: str) -> str:
    """Why a recording with no request to a model is refused. It posts to `unknown_path`, unless empty."""
    where = f": it posts to {unknown_path[:200]!a}, a route that distil does not know" if unknown_path else ""
    return f"it holds no request to a model, so there is nothing to judge{where}"
