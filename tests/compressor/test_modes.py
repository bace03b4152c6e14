"""What turns the lossy mode on, and that it drops nothing that the model cannot get back."""

import json

import pytest

import distil
from distil.compressor.compaction import Compaction
from distil.compressor.functions import Compress
from distil.compressor.settings import Settings
from distil.compressor.target import Reference
from distil.compressor.transforms import DEFAULT
from distil.wire.api import USUAL_APIS, Api
from tests.compressor.rig import BINDING_CLAUDE, LOSSY, Agent, handles, log
from tests.digests import samples
from tests.lossless.rig import compressed, forms, request_of, shell

RECORDS = json.dumps(samples.records(100), indent=2)


def test_a_setting_that_may_drop_text_turns_it_on_unless_told_otherwise():
    assert Settings().lossless is Settings(transforms=DEFAULT[:1], breakpoints=True).lossless is True
    assert Settings(compaction=Compaction(9000)).lossless is Settings(transforms=(str,)).lossless is False
    assert Settings(compaction=Compaction(9000), lossless=True).lossless is True


@pytest.mark.parametrize("api", USUAL_APIS)
def test_the_functions_keep_every_record_until_they_are_sent_the_tool(api):
    request, store = request_of(api, [("list_users", {}, RECORDS)]), distil.SqliteStore()
    request["cache_control"] = {"type": "ephemeral"}
    assert not handles(str(Compress(api)(request, store=distil.SqliteStore(), settings=LOSSY)))
    assert not handles(str(compressed({**request, "tools": []}, api, settings=LOSSY)))
    sent = str(compressed(request, api, store=store))
    assert not handles(sent)
    assert all(str(record["price"]) in sent for record in json.loads(RECORDS))
    (handle,) = handles(str(compressed({**request, "tools": [distil.expand_tool(api)]}, api, store=store)))
    assert distil.expand(handle, store=store) == RECORDS


@pytest.mark.parametrize("api", USUAL_APIS)
def test_by_default_no_tool_is_added(api):
    agent = Agent(api, Settings())
    agent.tool(log())
    agent.send()
    assert json.loads(agent.forwarded[-1])["tools"] == agent.fields["tools"]
    assert log() not in agent.shown()


@pytest.mark.parametrize("model", [None, BINDING_CLAUDE])
def test_a_conversation_that_began_lossy_goes_on_so_and_the_next_does_not(model):
    store = distil.SqliteStore()
    agent = Agent(model=model, store=store)
    agent.tool(log())
    agent.tool(log(1))
    agent.target = Reference(Settings(), store)
    agent.send()
    assert agent.never_broke()
    assert len(handles(agent.forwarded[-1])) == 2
    other = Agent(model=model)
    other.target, other.history = agent.target, [other.user("Another task.")]
    other.tool(log())
    other.send()
    assert b"distil_expand" not in other.forwarded[-1]


def _allowed(*names):
    return [{"type": "function", "name": name} for name in names]


def _calling(**config):
    return {"toolConfig": {"functionCallingConfig": config}}


def _chat_list(*names):
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    return {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": tools}}}


@pytest.mark.parametrize(
    ("api", "fields", "may_drop"),
    [
        (Api.ANTHROPIC, {"tool_choice": {"type": "none"}}, False),
        (Api.ANTHROPIC, {"tool_choice": {"type": "tool", "name": "bash"}}, False),
        (Api.ANTHROPIC, {"tool_choice": {"type": "any"}}, True),
        (Api.CHAT, {"tool_choice": "none"}, False),
        (Api.CHAT, {"tool_choice": {"type": "function", "function": {"name": "bash"}}}, False),
        (Api.CHAT, _chat_list("bash"), False),
        (Api.CHAT, _chat_list("bash", "distil_expand"), True),
        (Api.CHAT, {"tool_choice": "required"}, True),
        (Api.RESPONSES, {"tool_choice": "none"}, False),
        (Api.RESPONSES, {"tool_choice": _allowed("bash")[0]}, False),
        (Api.RESPONSES, {"tool_choice": {"type": "allowed_tools", "tools": _allowed("bash")}}, False),
        (Api.RESPONSES, {"tool_choice": {"type": "allowed_tools", "tools": _allowed("distil_expand")}}, True),
        (Api.GEMINI, _calling(mode="NONE"), False),
        (Api.GEMINI, _calling(mode="ANY", allowedFunctionNames=["bash"]), False),
        (Api.GEMINI, _calling(mode="ANY"), True),
    ],
)
def test_nothing_is_dropped_while_the_choice_of_tools_forbids_ours(api, fields, may_drop):
    request = {**request_of(api, [shell("make", log())]), **fields, "cache_control": {"type": "ephemeral"}}
    assert bool(handles(str(compressed(request, api, settings=LOSSY)))) is may_drop


def test_even_when_lossy_a_data_file_stays_if_the_agent_may_mean_to_edit_it():
    paged, small = shell("cat data/users.json", RECORDS), json.dumps(samples.records(40), indent=1)
    edit = "Edit", {"file_path": "data/users.json", "new_string": "\n" * 5}, "Done."
    opened = "Read", {"file_path": "main.go"}, "1\tpass"

    def last(*steps):
        return forms(opened, *steps, settings=LOSSY)[-1]

    assert handles(last(paged))
    assert handles(last(shell("cat data/users.json; cat a.py", RECORDS)))
    assert last(shell("cat data/users.json; cat package.json", RECORDS)) == RECORDS
    assert last(edit, paged) == RECORDS
    assert last(("read_file", {"path": "data/users.json"}, RECORDS)) == RECORDS
    assert last(shell("cat data/users.json", small)) == small
    for question in ("Fix the prices in users.json.", "Two of the Users have a wrong price."):
        request = request_of("chat", [opened, paged])
        request["messages"][0]["content"] = question
        assert compressed(request, settings=LOSSY)["messages"] == request["messages"]


@pytest.mark.parametrize(
    "command", ["cat users.json", "sed -n 1,900p fixtures/a.json", "head -c 99999 a.lock"]
)
def test_even_when_lossy_a_data_file_stays_for_an_agent_that_reads_through_its_shell(command):
    assert forms(shell("cat a.py", "pass"), shell(command, RECORDS), settings=LOSSY)[1] == RECORDS


def test_a_transform_of_the_users_waits_until_its_text_can_be_had_back():
    request, settings = (
        request_of("chat", [shell("make", "one two")]),
        Settings(transforms=(lambda _: "one",)),
    )
    assert handles(str(compressed(request, settings=settings)))
    request["tool_choice"] = "none"
    assert compressed(request, settings=settings)["messages"] == request["messages"]
