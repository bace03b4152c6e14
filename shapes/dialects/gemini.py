"""Gemini generateContent requests."""

from collections.abc import Sequence

from distil.shapes.dialects.base import Dialect, Result, Setup
from distil.shapes.markers import Marks
from distil.shapes.respell import Json
from distil.shapes.script import Profile, ThinkingMode


class Gemini(Dialect):
    nullable = ("text", "thought")

    def call_id(self, digits: str) -> str:
        return digits[:8]

    def question(self, text: str, image: str = "") -> Json:
        return {"role": "user", "parts": [*_images(image), {"text": text}]}

    def results(self, results: Sequence[Result], setup: Setup) -> list[Json]:
        return [{"role": "user", "parts": [{"functionResponse": _response(each)} for each in results]}]

    def path(self, setup: Setup) -> str:
        method = "streamGenerateContent?alt=sse" if setup.streamed else "generateContent"
        return f"/v1beta/models/{setup.model.name}:{method}"

    def headers(self, setup: Setup) -> dict[str, str]:
        return {"x-goog-api-key": setup.key}

    def fields(self, setup: Setup, marks: Marks, nonce: str) -> Json:
        declarations = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema}
            for tool in setup.tools
        ]
        body: Json = {
            "contents": [],
            "systemInstruction": {"role": "user", "parts": [{"text": setup.system}]},
            "tools": [{"functionDeclarations": declarations}, *([{"codeExecution": {}}] * setup.server_tool)],
            "generationConfig": {"maxOutputTokens": setup.max_tokens} | _thinking(setup),
        }
        if setup.tools_forbidden:
            body["toolConfig"] = {"functionCallingConfig": {"mode": "NONE"}}
        return body

    def echo(self, item: Json, setup: Setup) -> Json:
        return self.without_thinking(item) if setup.profile is Profile.GEMINI_CLI else item

    def without_thinking(self, item: Json) -> Json:
        """Signatures on calls stay: Gemini 3 refuses a call without one."""
        return item | {"parts": [part for part in item["parts"] if not part.get("thought")]}


def _images(image: str) -> list[Json]:
    return [{"inlineData": {"mimeType": "image/png", "data": image}}] if image else []


def _response(result: Result) -> Json:
    response: Json = {"id": result.call.id} if result.call.id else {}
    response |= {"name": result.call.name, "response": {"error" if result.failed else "output": result.text}}
    return response | ({"parts": _images(result.image)} if result.image else {})


def _thinking(setup: Setup) -> Json:
    if setup.thinking is ThinkingMode.OFF:
        return {}
    depth: Json = {"thinkingLevel": "HIGH" if setup.more_effort else "LOW"}
    if setup.thinking is ThinkingMode.BUDGETED:
        depth = {"thinkingBudget": 4_000 if setup.more_effort else 2_000}
    return {"thinkingConfig": {"includeThoughts": True} | depth}
