"""How each family's token counts relate to o200k counts of the same content."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    text: float = 1.0
    """Tokens per o200k token of text."""
    schema: float = 1.0
    """The same for a tool's definition, as compact JSON."""
    sealed: float = 0.0
    """Tokens per character of the signature or ciphertext that stands for hidden reasoning."""
    block: int = 0
    """The framing of a block of text."""
    call: int = 0
    """The framing of a tool call, and of its result."""
    tool: int = 0
    """The framing of a tool's definition."""
    opening: int = 0
    tools: int = 0
    """The provider's own instructions on using tools."""
    chat_tools: int = 0
    """What they grow by on Chat Completions."""
    forced: int = 0
    """What they grow by when the model has to call one."""
    thinking: int = 0
    """The provider's own instructions on thinking within a budget."""
    closing: int = 0
    """What follows the last block, and so is never cached."""
    media: int = 1000
    """An image or a file, whatever its size."""


CLAUDE_4 = Calibration(text=1.12, schema=1.1, block=3, call=25, tools=313, closing=3)
CLAUDE_4_5 = Calibration(text=1.12, schema=1.1, block=3, call=25, tools=500, closing=3)
CLAUDE_4_7 = Calibration(text=1.45, schema=1.4, block=3, call=25, tools=300, closing=2)
GPT_4 = Calibration(block=4, call=4, closing=3)
GPT_5 = Calibration(block=4, call=4, closing=3)
GEMINI_2_0 = Calibration(text=1.05, block=1, call=5)
GEMINI_2_5 = Calibration(text=1.05, block=1, call=5)
GEMINI_3 = Calibration(text=1.05, block=1, call=5)
