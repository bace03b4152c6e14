"""All that the judge asks of a dialect. Nothing here has a default, so mypy lists what a new one lacks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from distil.contract.apis.refusal import ModelRules, Refusal, SealFault
from distil.contract.apis.service import Json, Service
from distil.contract.apis.streams import Event, StreamFault
from distil.contract.prompt.grammar import Fields, Grammar
from distil.contract.prompt.model import Block, Item, Prompt
from distil.contract.prompt.parameters import setting


class ReplyOptions(NamedTuple):
    """What a request asks of its reply, in one form for every dialect."""

    thinking: bool
    schema: object
    """The JSON Schema that its text must fit, or None."""
    tool_mode: object
    """Such as `auto`, `none` or `required`, as it was sent."""
    tool_names: object
    """The tool, or the list of tools, to which its calls are confined."""
    parallel_calls: bool = True


def by_tool_choice(fields: Mapping[str, Any], schema_path: str) -> ReplyOptions:
    """For the dialects that have a field `tool_choice`."""
    choice = fields.get("tool_choice")
    name = setting(choice, "name") or setting(choice, "function.name")
    thinking = setting(fields, "thinking.type") in ("enabled", "adaptive")
    parallel = fields.get("parallel_tool_calls") is not False and not setting(
        choice, "disable_parallel_tool_use"
    )
    mode = setting(choice, "type") or choice
    return ReplyOptions(thinking, setting(fields, schema_path), mode, name, parallel)


class Dialect(Grammar, Protocol):
    """`Grammar` has the part that reads a request."""

    service: type[Service]
    probe_model: str
    """A widely served model, to ask for when finding out whether a proxy serves this dialect."""
    thinking_is_plain_text: bool
    """Unsigned thinking that is sent back is text like any other, which no model strips."""
    long_tool_preamble: bool
    """Whether the provider's own instructions on using tools grow by `Calibration.chat_tools`."""
    long_markers_unsure: bool
    """Whether `Settings.chat_long_markers` decides if a marker can ask for the longer lifetime."""
    signatures_cover_thoughts: bool
    """A thought with no signature of its own is covered by the one on another part of its turn."""
    messages_have_phases: bool
    """The provider asks for each assistant message's `phase` back."""
    thinking_may_bind: bool
    """Whether any of its models signs thinking against all that came before it."""
    on_by_default: tuple[str, ...]
    """Of the flags `store` and a tool's `strict`, those that are on unless a request says false."""
    previous_reply_field: str
    """The field that names a stored reply, whose history the request continues. Empty if there is none."""

    def faults(self, prompt: Prompt, model: ModelRules, whole: bool, since: int) -> Iterator[Refusal]:
        """Why the provider refuses this body. The rules may pass over the blocks before `since`.

        `whole` is false where the request continues turns that cannot be seen.
        """

    def header_faults(self, prompt: Prompt, headers: Mapping[str, str], strict: bool) -> Iterator[Refusal]:
        """Why it refuses this body under these headers. With `strict`, an unknown field is a reason."""

    def too_long(self, tokens: int, window: int) -> Refusal: ...

    def seal_is_intact(self, issued: Block, sent: Block) -> bool:
        """Whether a signed or encrypted block came back as the provider requires."""

    def bad_seal(self, fault: SealFault, prompt: Prompt, at: int, issued: Block) -> Refusal: ...

    @property
    def unchecked_parts(self) -> tuple[type, ...]:
        """The kinds of a reply's parts that the provider does not check when they are sent back."""

    def ignored_blocks(self, prompt: Prompt) -> Iterable[int]:
        """The blocks that the request itself asks to keep from the model."""

    def may_clear_results(self, fields: Fields) -> bool:
        """Whether the request lets the provider take old results out of a prompt that has grown long."""

    def only_warms_cache(self, fields: Fields) -> bool: ...

    def as_replied(self, item: Item) -> list[Json]:
        """The parts of the reply that a client made this item of its history from, for `Verbatim`."""

    def reply_options(self, prompt: Prompt) -> ReplyOptions: ...

    def amend_answer(
        self, answer: Json, prompt: Prompt, thinking_tokens: int, dropped: Sequence[int]
    ) -> None:
        """Add what only the provider knows to a billed answer. `dropped` is as in `Outcome`."""

    def smallest_request(self, model: str, text: str) -> tuple[dict[str, str], Json]:
        """The headers, but for the key, and the body of a valid request in which the user says `text`."""

    def model_list(self) -> Json: ...

    def ending(self, answer: Json) -> Mapping[str, list[object]]:
        """What tells a client whether to run the calls, ask for more or end its turn, by name."""

    def reports_usage(self, prompt: Prompt) -> bool:
        """Whether the reply to this request has to state its usage."""

    def leaves_a_block_open(self, stream: bytes) -> bool:
        """Whether a block starts and never stops, so that a client would not take it in."""

    def stream_faults(self, events: Sequence[Event], prompt: Prompt) -> Iterator[StreamFault]:
        """Where the events of a stream, which answers `prompt`, do not agree with each other."""

    def answer_by_item(self, stream: bytes) -> Json | None:
        """Where a stream gives each item twice, the answer that the items' own events add up to.

        Raises ValueError if they cannot be read.
        """
