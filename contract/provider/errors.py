"""Each provider's error envelope."""

from typing import Any

from distil.contract.provider.outcome import Refusal
from distil.wire.api import Api
from distil.wire.http import Response, json_response

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_GEMINI_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
    529: "UNAVAILABLE",
}


def error_response(api: Api, status: int, message: str) -> Response:
    return refusal_response(api, Refusal(status, "scripted", message))


def refusal_response(api: Api, refusal: Refusal) -> Response:
    return json_response(_envelope(api, refusal), refusal.status)


def _envelope(api: Api, refusal: Refusal) -> dict[str, Any]:
    status, message, ours = refusal.status, refusal.message, refusal.status >= 500
    if api is Api.GEMINI:
        name = _GEMINI_STATUSES.get(status, "INTERNAL" if ours else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}
    if api is Api.ANTHROPIC:
        kind = _ANTHROPIC_TYPES.get(status, "api_error" if ours else "invalid_request_error")
        details = {"details": {"error_code": refusal.code}} if refusal.code else {}
        error = {"type": kind, "message": message, **details}
        return {"type": "error", "error": error, "request_id": "req_" + "0" * 24}
    kind = "server_error" if ours else "rate_limit_error" if status == 429 else "invalid_request_error"
    code = refusal.code or ("rate_limit_exceeded" if status == 429 else None)
    return {"error": {"message": message, "type": kind, "param": refusal.path or None, "code": code}}
