"""What the providers do not say about their cache keys."""

from dataclasses import dataclass

from distil.contract.prompt.model import Zone


@dataclass(frozen=True, slots=True)
class Assumptions:
    """A zone is the first that a change loses. None means that the change loses nothing."""

    billing_header_rendered: bool = False
    """Whether Anthropic renders the `x-anthropic-billing-header:` system block that Claude Code sends."""
    deferred_tools_rendered: bool = False
    default_effort: str = "high"
    """Anthropic treats its default effort, stated, as omitted."""
    thinking_zone: Zone | None = Zone.MESSAGES
    """Anthropic's thinking mode, budget and effort."""
    format_zone: Zone | None = Zone.MESSAGES
    """Anthropic's `output_config.format` and `context_management`."""
    beta_zone: Zone | None = Zone.MESSAGES
    """The set of `anthropic-beta` headers."""
    tool_config_zone: Zone | None = Zone.MESSAGES
    """Gemini's `toolConfig`."""
