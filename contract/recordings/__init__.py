"""Recorded traffic, in the formats that people already have, as one stream of exchanges."""

from distil.contract.recordings.formats import open_recording
from distil.contract.recordings.recording import Format, NotARecording, Recording
from distil.contract.recordings.search import find_recordings

__all__ = ["Format", "NotARecording", "Recording", "find_recordings", "open_recording"]
