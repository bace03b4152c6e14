"""One home for each dialect. Code outside this folder asks `dialect_of`, and never tests an `Api`."""

from functools import cache
from typing import TYPE_CHECKING, assert_never

from distil.wire.api import Api

if TYPE_CHECKING:
    from distil.shapes.apis.protocol import Dialect


@cache
def dialect_of(api: Api) -> "Dialect":
    """Each is imported when it is first met."""
    match api:
        case Api.ANTHROPIC:
            from distil.shapes.apis import anthropic

            return anthropic
        case Api.CHAT:
            from distil.shapes.apis import chat

            return chat
        case Api.RESPONSES:
            from distil.shapes.apis import responses

            return responses
        case Api.GEMINI:
            from distil.shapes.apis import gemini

            return gemini
        case Api.CONVERSE:
            from distil.shapes.apis import converse

            return converse
        case _:
            assert_never(api)


def call_id(api: Api, digits: str) -> str:
    """An id of the provider's own form, made from the start of `digits`."""
    dialect = dialect_of(api)
    return dialect.CALL_ID_PREFIX + digits[: dialect.CALL_ID_DIGITS]
