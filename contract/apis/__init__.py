"""What the judge knows of each dialect, in one module or folder for each."""

from functools import cache
from typing import TYPE_CHECKING, assert_never

from distil.wire.api import Api

if TYPE_CHECKING:
    from distil.contract.apis.dialect import Dialect


@cache
def dialect_of(api: Api) -> "Dialect":
    """Each is imported when it is first met."""
    match api:
        case Api.ANTHROPIC:
            from distil.contract.apis.anthropic import Anthropic

            return Anthropic()
        case Api.CHAT:
            from distil.contract.apis.chat import Chat

            return Chat()
        case Api.RESPONSES:
            from distil.contract.apis.responses import Responses

            return Responses()
        case Api.GEMINI:
            from distil.contract.apis.gemini import Gemini

            return Gemini()
        case Api.CONVERSE:
            from distil.contract.apis.converse import Converse

            return Converse()
        case _:
            assert_never(api)
