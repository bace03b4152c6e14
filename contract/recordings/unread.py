"""Formats that people bring and distil does not read, each with the way to one that it does."""

import re
from typing import Any

_AS_HAR = "export the session as HAR"
_AS_OTLP = "write the spans as OTLP JSON, with the OpenTelemetry Collector's `file` exporter"
_RECORD = "put `distil record` in front of the client"
_BY_OPENING = (
    (rb"\d+:\d+:[a-z_]+[;,]", "a mitmproxy dump", "run `mitmdump -nr FILE --set hardump=out.har`"),
    (rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1", "a packet capture", _RECORD),
    (rb"PK\x03\x04.{26}(?:raw/|_index\.htm|\[Content_Types)", "a Fiddler archive or a workbook", _AS_HAR),
    (rb"PK\x03\x04", "a zip archive", f"unpack it or, if Charles or Proxyman saved it, {_AS_HAR}"),
    (rb"\xac\xed\x00\x05", "a Charles session", _AS_HAR),
    (rb"PAR1", "a Parquet file", "export the rows as JSON Lines"),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "run `zstd -dc FILE | distil audit -`"),
    (rb"BZh\d1AY|\xfd7zXZ", "compressed with bzip2 or xz", "unpack it first"),
    (rb".{257}ustar", "a tar archive", "unpack it and name the folder"),
    (rb"# aider chat started", "Aider's chat history", _RECORD),
    (rb"<.*(?:claudeData|Claude Code API Calls)", "claude-trace's page", "name the .jsonl file beside it"),
    (rb"<\?xml.*burpVersion", "a Burp Suite export", _RECORD),
    (rb'[\w", ]*\btrace_?[iI]d\b[\w", ]*\r?\n', "a CSV export of traces", "export them as JSON or JSONL"),
    (rb"[^{\[]*[\x00-\x08].*(?:service\.name|telemetry\.sdk)", "OTLP in Protobuf", _AS_OTLP),
    (rb'\d{4}-\S+Z \{.*"modelId"', "a CloudWatch export to S3", "run `cut -d' ' -f2- FILE | distil audit -`"),
)
_BY_KEYS = (
    ({"run_type", "inputs"}, "a LangSmith export", _AS_OTLP),
    ({"traceID", "spans"}, "a Jaeger export", _AS_OTLP),
    ({"traceId", "localEndpoint"}, "a Zipkin export", _AS_OTLP),
    ({"request_body", "request_created_at"}, "a Helicone export", "save each `request_body` on a line"),
    ({"scheme", "host", "times", "request"}, "a Charles JSON session", _AS_HAR),
    ({"id", "timestamp", "instructions"}, "an early Codex rollout, which holds no usage", _RECORD),
    ({"resourceMetrics"}, "OpenTelemetry metrics, which hold no prompts", _AS_OTLP),
    ({"projectId", "timestamp", "sessionId"}, "Langfuse's traces alone", "export the observations"),
    ({"project_id", "timestamp", "session_id"}, "Langfuse's traces alone", "export the observations"),
)
_PCAPNG = b"\x4d\x3c\x2b\x1a"
OPENING_BYTES = 4096


def named_by_opening(opening: bytes) -> str:
    """Why a file that starts with these bytes is refused. Empty for a format that we do not know."""
    if _PCAPNG in opening[:12]:
        return _refusal("a packet capture", _RECORD)
    return next((_refusal(*how) for sign, *how in _BY_OPENING if re.match(sign, opening, re.DOTALL)), "")


def named_by_row(row: dict[str, Any]) -> str:
    """The same, for a JSON object or the first of the page of them that it holds."""
    match row:
        case {"data": [dict(first), *_]}:
            row = first
    return next((_refusal(*how) for keys, *how in _BY_KEYS if keys <= row.keys()), "")


def _refusal(what: str, remedy: str) -> str:
    return f"it is {what}, which distil does not read: {remedy}"
