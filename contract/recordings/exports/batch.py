"""Batch files, OpenAI's and Anthropic's: requests in one file and replies in another, joined by custom_id."""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from distil.contract.recordings.exports.logged import FAILED
from distil.contract.recordings.ordering import Spool
from distil.contract.recordings.recording import Contents, NotARecording
from distil.contract.recordings.rows import Rows
from distil.shapes.apis.pieces import Json
from distil.support.errors import InputError
from distil.support.text import numbers_in_order
from distil.wire.exchange import UNTIMED_STEP, Exchange, bytes_of, request_of, status_of
from distil.wire.lines import Source, records
from distil.wire.routes import ANTHROPIC

_CLAUDE = ANTHROPIC.path
_NOTE = "A provider runs a batch in any order, and at a discount that these prices leave out."
_ONLY_REPLIES = (
    "it is a batch's output, which holds no prompts: name the input file, with this one in the same folder, "
    "or run `cat INPUT OUTPUT | distil audit -`"
)


def recognises(row: Json) -> bool:
    return "custom_id" in row and (_is_request(row) or not row.keys().isdisjoint(("response", "result")))


def _is_request(row: Json) -> bool:
    return "body" in row or "params" in row


def read(name: str, rows: Rows) -> Contents:
    return Contents(_exchanges(rows), exact_bytes=False, timed=False, notes=(_NOTE,))


def _exchanges(rows: Rows) -> Iterator[Exchange]:
    with Spool(rows.name) as spool:
        requests: list[tuple[str, int, int]] = []
        replies: dict[str, int] = {}

        def take(found: Rows) -> None:
            for line, row in found:
                with found.reading("the row", line):
                    if _is_request(row):
                        path, body = (row["url"], row["body"]) if "body" in row else (_CLAUDE, row["params"])
                        request = request_of("POST", path, {}, bytes_of(body))
                        requests.append((str(row["custom_id"]), line, spool.put(request)))
                    else:
                        replies[str(row["custom_id"])] = spool.put(_reply(row))

        take(rows)
        if replies and not requests:
            raise NotARecording(rows.name, _ONLY_REPLIES, 1)
        ids = {custom_id for custom_id, _, _ in requests}
        if not replies and rows.path and (output := _output_beside(rows.path, ids)):
            with closing(Source(output)) as source:
                take(Rows(source.name, records(source.name, source.lines(), rows.damage.add), rows.damage))
        requests.sort(key=lambda request: numbers_in_order(request[0]))
        for index, (custom_id, line, place) in enumerate(requests):
            status, reply = spool.get(replies[custom_id]) if custom_id in replies else (None, None)
            yield Exchange(index * UNTIMED_STEP, spool.get(place), status, reply, line)


def _reply(row: Json) -> tuple[int | None, bytes | None]:
    match row:
        case {"response": {"status_code": status, "body": body}}:
            return status_of(status), bytes_of(body)
        case {"result": {"message": message}}:
            return 200, bytes_of(message)
        case {"result": _} | {"error": _}:
            return FAILED, None
    raise ValueError("it is neither a request nor a reply")


def _output_beside(path: Path, ids: Collection[str]) -> Path | None:
    """The one file of replies to these requests. None if another batch in the folder has the same ids."""
    others = (file for file in path.parent.glob("*.jsonl*") if file.name != path.name and file.is_file())
    sharing = [(file, row) for file in others if (row := _first_row(file)) and str(row["custom_id"]) in ids]
    answered = [file for file, row in sharing if not _is_request(row) and not _is_failure(row)]
    return answered[0] if len(answered) == 1 and not any(_is_request(row) for _, row in sharing) else None


def _is_failure(row: Json) -> bool:
    """OpenAI keeps the requests that failed in a file of their own."""
    match row:
        case {"result": _} | {"response": {"status_code": 200}}:
            return False
    return True


def is_output_beside(file: Path, others: Collection[Path]) -> bool:
    """Whether it holds replies, and so is read with a file of requests among `others` and not alone."""
    if not (row := _first_row(file)) or _is_request(row):
        return False
    beside = (_first_row(other) for other in others if other.parent == file.parent)
    return any(first and _is_request(first) for first in beside)


def _first_row(file: Path) -> Json | None:
    """None unless it is a batch file."""
    if file.is_file():
        with suppress(InputError), closing(Source(file)) as source:
            _, row = next(records(source.name, source.lines()))
            return row if recognises(row) else None
    return None
