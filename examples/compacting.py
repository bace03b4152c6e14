"""The reference compressor with each of its two deliberate breaks switched on."""

import json

from distil import Settings
from distil.compressor.aged import Rewriter
from distil.compressor.compaction import Compaction
from distil.compressor.target import Reference
from distil.wire.http import Request, Response


def compactor() -> Reference:
    """The budget is far below a real one, so that short sessions reach it."""
    return Reference(Settings(compaction=Compaction(budget=6_000, window=180_000)))


def rewriter() -> Reference:
    """With no digests, results stay large enough to be worth a rewrite."""
    return Reference(Settings(transforms=(), rewriter=Rewriter(_keep_problems, "stand-in")))


def _keep_problems(request: Request) -> Response:
    """Stands in for a model behind an OpenAI-compatible endpoint."""
    text = json.loads(request.body)["messages"][-1]["content"]
    kept = "\n".join(line for line in text.split("\n") if " INFO " not in line)
    answer = {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": kept}}]}
    return Response(200, {"content-type": "application/json"}, [json.dumps(answer).encode()])
