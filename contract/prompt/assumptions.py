"""What the providers do not say about their cache keys."""

from dataclasses import dataclass

from distil.contract.prompt.model import Zone


@dataclass(frozen=True, slots=True)
class Assumptions:
    """A zone is the first that a change loses. None means that the change loses nothing."""

    billing_header_rendered: bool = False
    """Whether Anthropic renders the `x-anthropic-billing-header:` system block that Claude Code sends."""
    deferred_tools_rendered: bool = False
    thinking_zone: Zone | None = Zone.MESSAGES
    """Anthropic's thinking mode, budget and effort."""
    format_zone: Zone | None = Zone.MESSAGES
    """Anthropic's `output_config.format` and `context_management`."""
    beta_zone: Zone | None = Zone.MESSAGES
    """The set of `anthropic-beta` headers."""
    tool_config_zone: Zone | None = Zone.MESSAGES
    """Gemini's `toolConfig`."""
    gemini_system_first: bool = True
    """Whether Gemini renders the system instruction ahead of the tools."""
    gemini_tool_order_counts: bool = True
    key_order_counts: bool = True
    """On OpenAI and Gemini, in schemas and call arguments. Anthropic documents that it does."""
    number_spelling_counts: bool = True
    """Whether `1.0` differs from `1`."""
    call_ids_count: bool = True
    text_splits_count: bool = True
    """Whether one text block differs from the same text in two."""
    openai_string_counts: bool = False
    """Whether `content` as a string differs from one text part."""
    message_ends_count: bool = False
    """On Anthropic and Gemini, whether consecutive messages of one role differ from a single message."""
