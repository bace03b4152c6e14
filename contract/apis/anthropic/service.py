"""The side endpoints of Messages: token counts and batches."""

from dataclasses import replace

from distil.contract.apis.refusal import Refusal
from distil.contract.apis.service import Json, Service
from distil.contract.prompt.canonical import an_array, an_object, fingerprint, parsed
from distil.wire.api import Api
from distil.wire.http import Request
from distil.wire.jsonspans import dumps
from distil.wire.routes import SideRoute


class AnthropicService(Service):
    def answer(self, request: Request, path: str, now: float) -> Json | Refusal | None:
        if request.method == "POST" and path.endswith((SideRoute.COUNT_ANTHROPIC, SideRoute.COUNT_VERTEX)):
            prompt = self._host.read(Api.ANTHROPIC, request)
            return self._host.seal_fault(prompt) or {"input_tokens": self._host.count_tokens(prompt)}
        if request.method == "POST" and path.endswith(SideRoute.BATCHES):
            return self._batch(request)
        return None

    def _batch(self, request: Request) -> Json | Refusal:
        """The real provider reports a bad signature later, among the results. This model refuses at once."""
        entries = an_array(an_object(parsed(request.body), "the body").get("requests"), "`requests`")
        for entry in entries:
            body = dumps(an_object(an_object(entry, "a request").get("params"), "`params`"))
            prompt = self._host.read(Api.ANTHROPIC, replace(request, body=body))
            if fault := self._host.batch_seal_fault(prompt):
                return fault
        counts = dict.fromkeys(("succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": f"msgbatch_{fingerprint(entries):x}",
            "type": "message_batch",
            "processing_status": "in_progress",
            "request_counts": {"processing": len(entries), **counts},
            "created_at": "2027-01-01T00:00:00Z",
            "expires_at": "2027-01-02T00:00:00Z",
        }
