"""How much of one side's files an audit has read, and what it could not."""

from collections.abc import Iterator

from msgspec import Struct

from distil.contract.recordings import Format, NotARecording, Recording
from distil.contract.recordings.recording import nothing_to_judge
from distil.contract.recordings.streams import Streams
from distil.support.errors import InputError
from distil.support.text import counted

_SAVED_FAILURE = "it is a saved failure, not a recording: run it with `distil replay`"
_ROWS_TO_A_REQUEST = 2  # In a transcript, at the least.


class FileIntake(Struct):
    requests: int = 0
    unreadable: int = 0
    unanswered: int = 0
    unknown_path: str = ""
    """The first that it posts to and that we do not know."""


class Intake:
    def __init__(self) -> None:
        self.request_bytes = 0
        self.notes: dict[str, None] = {}
        self.faults: list[InputError] = []
        self._files: dict[str, FileIntake] = {}

    @property
    def requests(self) -> int:
        return sum(file.requests for file in self._files.values())

    def of(self, recording: Recording) -> FileIntake:
        if recording.name not in self._files:
            self._files[recording.name] = FileIntake()
            self.notes.update(dict.fromkeys(f"{recording.format}: {limit}" for limit in recording.limits))
        return self._files[recording.name]

    def add_billed(self, recording: Recording, requests: int) -> None:
        """Raises InputError if most of the transcript is damaged."""
        self._files[recording.name] = FileIntake(requests)
        recording.damage.refuse_if_most(requests * _ROWS_TO_A_REQUEST)
        self.notes.update(dict.fromkeys(recording.damage.notes))

    def finish(self, streams: Streams) -> None:
        """A damaged row is noted. A fault that ended a file leaves what came before it judged."""
        self.faults += _explained(streams)
        for recording in streams.finished:
            try:
                self._check(recording)
            except InputError as error:
                self.faults.append(error)
            else:
                self.notes.update(dict.fromkeys(recording.damage.notes))
        for name, file in self._files.items():
            if file.unanswered:
                left_out = counted(file.unanswered, "request")
                self.notes[f"{name}: left out {left_out} that the provider did not answer."] = None

    def _check(self, recording: Recording) -> None:
        file = self._files.get(recording.name)  # A part may hold only copies, or another part's log records.
        if recording.format is Format.OTLP:
            recording.damage.refuse_if_most(recording.rows.used)
        if file and file.unreadable:
            recording.damage.refuse_if_most(file.requests)
        if file and not file.requests:
            raise InputError(recording.name, nothing_to_judge(file.unknown_path), 1)


def _explained(streams: Streams) -> Iterator[InputError]:
    for path, error in streams.faults.items():
        from distil.contract.results.saved import is_saved  # It needs all that a script can hold.

        is_a_script = isinstance(error, NotARecording) and is_saved(path)
        yield InputError(path, _SAVED_FAILURE, 1) if is_a_script else error
