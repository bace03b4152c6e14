import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distil.wire import jsonspans

PIECES = [
    "a",
    "é",
    "😀",
    "\ud83d ",
    " \udc00",
    "\\",
    '"',
    "\\ud83d",
    "\n",
    "\0",
    "{",
    "}",
    "[",
    ",",
    ":",
    " ",
]
texts = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
spellings = st.fixed_dictionaries(
    {
        "ensure_ascii": st.booleans(),
        "indent": st.sampled_from([None, 1, "\t"]),
        "separators": st.sampled_from([(",", ":"), (", ", ": "), (" ,\r\n", "\n: ")]),
    }
)


def spelled(value, spelling):
    return json.dumps(value, **spelling).encode("utf-8", "backslashreplace")


@given(values, spellings)
def test_loads_agrees_with_the_standard_library(value, spelling):
    assert repr(jsonspans.loads(spelled(value, spelling))) == repr(value)


@given(values, st.booleans())
def test_dumps_is_read_back_by_the_standard_library(value, sort_keys):
    expected = json.loads(json.dumps(value, sort_keys=sort_keys))
    assert repr(json.loads(jsonspans.dumps(value, sort_keys=sort_keys).decode())) == repr(expected)


@pytest.mark.parametrize(
    "raw",
    [
        b"1e400",
        b'{"a":[-1e400,null,1.0],"b":"null"}',
        b'[1e400,"\\ud83d"]',
        b"[null,1e400,123456789012345678901234567890]",
        b"[null,123456789012345678901234567890]",
    ],
)
def test_dumps_writes_back_numbers_that_no_float_holds(raw):
    assert jsonspans.dumps(jsonspans.loads(raw)) == raw


@pytest.mark.parametrize("value", [1e16, 1e-7, 2**70, "\x1f\x7f\u2028é", {"b": 1, "a": [None]}])
def test_a_lone_surrogate_does_not_respell_its_neighbours(value):
    assert jsonspans.dumps([value, "\ud83d"]) == b'[%b,"\\ud83d"]' % jsonspans.dumps(value)


@given(st.dictionaries(texts, values, max_size=4), spellings)
def test_members_are_where_they_were_spelled(value, spelling):
    raw = b"[0, " + spelled(value, spelling) + b" ]"
    spans = jsonspans.members(raw, (3, len(raw) - 1))
    assert [(key, json.loads(raw[start:end])) for key, (start, end) in spans.items()] == list(value.items())


@given(st.lists(values, max_size=4), spellings)
def test_elements_are_where_they_were_spelled(value, spelling):
    raw = b" " + spelled(value, spelling) + b"\n"
    assert [json.loads(raw[start:end]) for start, end in jsonspans.elements(raw)] == value


def test_keys_keep_their_surrogates():
    assert list(jsonspans.members(rb'{"\ud83d":1,"\ud83d\ude00":2,"\\ud83d":3}')) == [
        "\ud83d",
        "😀",
        "\\ud83d",
    ]


@given(st.lists(st.tuples(st.sampled_from("abc"), values), min_size=4, max_size=6))
def test_a_repeated_key_is_refused(pairs):
    raw = "{" + ",".join(f'"{key}":{json.dumps(value)}' for key, value in pairs) + "}"
    with pytest.raises(ValueError, match="repeats a key"):
        jsonspans.members(raw.encode())


def test_splice_leaves_the_rest_as_it_was_spelled():
    raw = rb'{ "a" : 1.10, "b":"\u00e9" ,"c":[1e400] }'
    spans = jsonspans.members(raw)
    edited = jsonspans.splice(raw, [(spans["c"], b"[]"), (spans["a"], b"null")])
    assert edited == rb'{ "a" : null, "b":"\u00e9" ,"c":[] }'
    assert jsonspans.splice(raw, []) == raw


@pytest.mark.parametrize("read", [jsonspans.loads, jsonspans.members, jsonspans.elements])
@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"{",
        b"[1,]",
        b'{"a":1,}',
        b"[NaN]",
        b'{"a":1} x',
        b'["\\x"]',
        b'{"\xff":1}',
        b"[01]",
        b"[" * 100_000,
    ],
    ids=lambda raw: repr(raw[:10]),
)
def test_malformed_json_is_a_value_error(read, raw):
    with pytest.raises(ValueError):
        read(raw)


@given(st.lists(values, min_size=1, max_size=3), st.integers(0), st.sampled_from(b'"\\,:{}[]e-. \n'))
def test_damage_is_refused_exactly_when_the_standard_library_refuses_it(value, place, byte):
    raw = bytearray(json.dumps(value).encode())
    raw[1 + place % (len(raw) - 1)] = byte
    try:
        expected = json.loads(raw)
    except ValueError:
        with pytest.raises(ValueError):
            jsonspans.elements(bytes(raw))
    else:
        assert [json.loads(raw[start:end]) for start, end in jsonspans.elements(bytes(raw))] == expected


def test_a_long_text_with_a_lone_surrogate_comes_back_whole():
    text = '"\\\n\ud83d 🔎' * 400_000
    assert jsonspans.loads(jsonspans.dumps([text])) == [text]
