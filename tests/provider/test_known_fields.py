"""A field that is missing from our table would be a false accusation, so the SDKs' types check it."""

from collections import defaultdict
from typing import Literal, get_args, get_origin

import pytest

from distil.contract.apis.known_fields import KNOWN, NEVER_NULL
from distil.wire.api import Api
from tests.shapes.test_vocabulary import TYPES
from tests.shapes.vocabulary import constants_of, fields_of, is_free_form


def collect(annotation, holder, found, seen):
    if (annotation, holder) in seen or get_origin(annotation) is Literal:
        return
    seen.add((annotation, holder))
    if (fields := fields_of(annotation)) is None:
        for inner in get_args(annotation):
            if isinstance(inner, type) or get_origin(inner):
                collect(inner, holder, found, seen)
        return
    for kind in constants_of(fields.get("type")) or [holder]:
        found[kind] |= fields
    for name, inner in fields.items():
        if name != "type" and not is_free_form(holder, name):
            collect(inner, name, found, seen)


def fields_by_kind(api):
    found = defaultdict(dict)
    for holder, annotation in TYPES[api]:
        if holder != "reply":
            collect(annotation, holder, found, set())
    return found


@pytest.mark.parametrize("api", KNOWN)
def test_every_field_of_the_sdk_is_known(api):
    sdk = fields_by_kind(api)
    compared = KNOWN[api].keys() & sdk.keys()
    assert compared
    assert {kind: missing for kind in compared if (missing := sdk[kind].keys() - KNOWN[api][kind])} == {}


def test_the_sdk_allows_no_null_where_we_refuse_one():
    sdk = fields_by_kind(Api.ANTHROPIC)
    kinds = {"": "request", "tools": "custom"}
    types = [sdk[kinds.get(kind, kind)].get(name) for kind, names in NEVER_NULL.items() for name in names]
    assert len(list(filter(None, types))) >= 8
    assert [each for each in types if type(None) in get_args(each)] == []
