"""Work that is taken over from an earlier request gives what working it all out again would."""

import json
from random import Random

import pytest

from distil.contract.engine.session.runner import CORPUS
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.model import Provider
from distil.shapes.client.session import play
from distil.shapes.moves import Send
from distil.strategies.search.choices import dealt
from distil.wire.api import USUAL_APIS
from distil.wire.apis import history_field
from distil.wire.http import Request
from distil.wire.jsonspans import dumps
from distil.wire.routes import route_of


class Forgetful(PromptReader):
    def read_as(self, api, request):
        return PromptReader().read_as(api, request)

    def continued(self, prompt, earlier):
        return PromptReader().continued(prompt, earlier)


def damaged(request, api, random):
    """The older items keep their bytes, and the damage tends to the newest."""
    body = json.loads(request.body)
    items = body[history_field(api)]
    at = max(0, len(items) - 1 - int(random.expovariate(0.3)))
    match random.randrange(7):
        case 0:
            del items[at]
        case 1:
            items.append(items[at])
        case 2:
            items[at], items[-1] = items[-1], items[at]
        case 3:
            del items[at:]
        case 4:
            inner = items[at].get("content") or items[at].get("parts") or items[at].get("tool_calls")
            if isinstance(inner, list):
                del inner[random.randrange(len(inner))]
        case 5:
            items[at] = json.loads(json.dumps(items[at]).replace('ignature": "', 'ignature": "A', 1))
            items[at] = json.loads(json.dumps(items[at]).replace("step", "stop", 1))
        case 6:
            items[at:] = items[:1]
    return Request("POST", request.path, request.headers, dumps(body))


def compare(api, seed):
    """Returns the rules that were broken, and how many requests took something over."""
    random, resuming, afresh = Random(f"{api}{seed}"), Provider(), Provider(reader=Forgetful())
    script, rules, inheritors = next(dealt(random, [api])), set(), 0
    for now, move in enumerate(play(script, CORPUS, "0badc0de")):
        if not (isinstance(move, Send) and route_of(move.request.path)):
            continue
        wrong = [damaged(move.request, api, random) for _ in range(random.choice((0, 0, 1, 2)))]
        for request in (*wrong, move.request):
            served, expected = (each.serve(request, now, move.reply) for each in (resuming, afresh))
            assert served.outcome == expected.outcome
            if served.prompt:
                assert (served.prompt.keys, served.prompt.places) == (
                    expected.prompt.keys,
                    expected.prompt.places,
                )
                assert served.prompt.markers == expected.prompt.markers
                inheritors += bool(served.prompt.inherited.blocks)
            if served.outcome and served.outcome.refusal:
                rules.add(served.outcome.refusal.rule)
        if move.hear and served.answer:
            move.hear(served.answer)
    return rules, inheritors


@pytest.mark.parametrize("api", USUAL_APIS)
def test_outcomes_do_not_depend_on_what_was_read_before(api):
    rules, inheritors = zip(*(compare(api, seed) for seed in range(12)), strict=True)
    assert {"orphaned_result", "unanswered_call"} <= set().union(*rules)
    assert sum(inheritors) > 20


@pytest.mark.parametrize(
    ("items", "fault"),
    [
        (b"%b,%b,%b,", "not a JSON object"),
        (b"%b,%b,%b],", "not a JSON object"),
        (b'%b,%b,%b],"messages":[', "repeats a key"),
        (b"%b,%b,%b,7", r"messages\[3\]: a message must be an object"),
    ],
)
def test_a_known_frame_hides_no_fault(items, fault):
    reader, said = PromptReader(), b'{"role":"user","content":"Hello."}'

    def read(items):
        body = b'{"model":"gpt-5.4","messages":[%b],"tools":[]}' % items
        return reader.read(Request("POST", "/v1/chat/completions", {}, body))

    read(b",".join([said] * 5))
    with pytest.raises(ValueError, match=fault):
        read(items % (said, said, said))


def test_a_field_may_appear_between_the_history_and_a_known_ending():
    reader = PromptReader()
    for more in (b"", b'],"stop":["end"'):
        body = b'{"model":"gpt-5.4","messages":[{"role":"user","content":"Hello."}%b]}' % more
        prompt = reader.read(Request("POST", "/v1/chat/completions", {}, body))
    assert (len(prompt.blocks), prompt.fields["stop"]) == (1, ["end"])
