"""How a client spells its requests in each of the four APIs."""

from distil.shapes.dialects.anthropic import Anthropic
from distil.shapes.dialects.base import Dialect
from distil.shapes.dialects.gemini import Gemini
from distil.shapes.dialects.openai import Chat, Responses
from distil.wire.api import Api

DIALECTS: dict[Api, Dialect] = {
    Api.ANTHROPIC: Anthropic(),
    Api.CHAT: Chat(),
    Api.RESPONSES: Responses(),
    Api.GEMINI: Gemini(),
}
