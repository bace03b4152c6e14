"""Audits recordings by their requests. That takes the provider model, which a transcript's usage does not."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from distil.contract.audit.calls import CallReader
from distil.contract.audit.client import ClientAudit
from distil.contract.audit.intake import Intake
from distil.contract.audit.results import Results
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.settings import Settings
from distil.contract.recordings import Recording
from distil.contract.recordings.streams import Step
from distil.contract.results.report import Finding
from distil.support.errors import InputError
from distil.wire.exchange import Exchange

if TYPE_CHECKING:
    from distil.contract.audit.proxy import ProxyAudit

_READER_BYTES = 24 << 20


class RequestAudit:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._reader = PromptReader(results.settings.assumed, _READER_BYTES)
        self._proxy: ProxyAudit | None = None

    def with_proxy(self, forwarded: Iterable[Step], intake: Intake) -> "ProxyAudit":
        """Has the proxy judged too, by what it `forwarded`."""
        from distil.contract.audit.proxy import ProxyAudit  # It needs all of the judge.

        self._proxy = ProxyAudit(self._results, CallReader(self._reader, intake).calls(forwarded))
        return self._proxy

    def run(self, steps: Iterable[Step], intake: Intake, progress: Callable[[Recording], None]) -> None:
        client = None
        for call in CallReader(self._reader, intake).calls(steps):
            if client is None or call.opens_a_stream:
                client = ClientAudit(self._results, self._reader)
            relation = client.take(call)
            if self._proxy:
                self._proxy.take(call, relation)
            progress(call.recording)
        if self._proxy:
            self._proxy.finish()


def findings_by_line(
    recording: Recording, exchanges: Iterable[Exchange], turns: Mapping[int, int], settings: Settings
) -> dict[int, Finding]:
    """What some of a transcript's requests show. `turns` has the number of each, by its line."""
    results, reader = Results(settings), PromptReader(settings.assumed, _READER_BYTES)
    client = ClientAudit(results, reader, turns)
    with suppress(InputError):  # The usage is audited all the same.
        for call in CallReader(reader, Intake()).calls(Step(recording, each, False) for each in exchanges):
            client.take(call)
    return {found.line: found for found in results.findings.ranked() if found.hits == 1}
