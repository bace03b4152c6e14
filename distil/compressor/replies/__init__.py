"""Reads each API's replies, and joins the rounds of one into the single reply that the client expects."""

from distil.compressor.replies.anthropic import AnthropicReply
from distil.compressor.replies.base import Reply
from distil.compressor.replies.chat import ChatReply
from distil.compressor.replies.gemini import GeminiReply
from distil.compressor.replies.responses import ResponsesReply
from distil.wire.api import Api

__all__ = ["REPLIES", "Reply"]

REPLIES: dict[Api, type[Reply]] = {
    Api.ANTHROPIC: AnthropicReply,
    Api.CHAT: ChatReply,
    Api.RESPONSES: ResponsesReply,
    Api.GEMINI: GeminiReply,
}
