from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distil.wire import sse

lines = st.sampled_from([b"", b"{}", b" led", b"a: b", "é\u2028\x85".encode(), b"\x0b\x0c"])
events = st.lists(
    st.tuples(st.sampled_from([None, "ping"]), st.lists(lines, min_size=1, max_size=3)), max_size=4
)


def spelled(sent, newline):
    frames = []
    for name, data in sent:
        fields = [
            b": comment",
            *([b"event: " + name.encode()] if name else []),
            *(b"data: " + d for d in data),
        ]
        frames.append(newline.join(fields) + newline * 2)
    return b"".join(frames)


def fed(stream, cuts):
    parser = sse.Parser()
    bounds = [0, *sorted(cut % (len(stream) + 1) for cut in cuts), len(stream)]
    return [event for start, end in pairwise(bounds) for event in parser.feed(stream[start:end])], parser


@given(events, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 300)))
def test_any_chunking_gives_the_same_events(sent, newline, cuts):
    stream = spelled(sent, newline)
    got, parser = fed(stream, cuts)
    assert [(event.name, event.data) for event in got] == [(name, b"\n".join(data)) for name, data in sent]
    assert got == sse.parse(stream)
    assert parser.unfinished == b""


@given(
    st.lists(
        st.sampled_from([b"\n", b"\n\n", b"data: x", b"data: ", b"event: a.b\n", b"event: a \n", b": c"])
    ),
    st.lists(st.integers(0, 99)),
)
def test_whole_frames_read_as_they_do_byte_by_byte(pieces, cuts):
    stream = b"".join(pieces)
    assert fed(stream, cuts)[0] == fed(stream, range(len(stream)))[0]


def test_a_cut_inside_any_crlf_changes_nothing():
    stream = b"event: a\r\ndata: 1\r\n\r\ndata: 2\r\n\r\n"
    for cuts in [range(len(stream)), *([cut] for cut in range(len(stream)))]:
        got, parser = fed(stream, cuts)
        assert [event.raw for event in got] == [b"event: a\r\ndata: 1\r\n\r\n", b"data: 2\r\n\r\n"]
        assert parser.unfinished == b""


@given(st.lists(st.sampled_from([b"\r", b"\n", b"data:x", b"event:\xff"])), st.lists(st.integers(0, 99)))
def test_no_byte_is_lost_however_lines_end(pieces, cuts):
    stream = b"".join(pieces)
    got, parser = fed(stream, cuts)
    assert b"".join(event.raw for event in got) + parser.unfinished == stream


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (sse.frame(b"{}", "stop") + sse.frame(b"[DONE]"), [("stop", b"{}"), (None, b"[DONE]")]),
        (b": keep-alive\n\n", [(None, None)]),
        (b"data:tight\nid: 4\n\ndata: cut", [(None, b"tight")]),
        (b"\xef\xbb\xbfdata: 1\n\n", [(None, b"1")]),
    ],
)
def test_frames(stream, expected):
    assert [(event.name, event.data) for event in sse.parse(stream)] == expected
