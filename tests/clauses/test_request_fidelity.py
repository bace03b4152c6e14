"""Clause (r): what counts as vanishing, and that it is never counted as saved."""

import pytest

from distil.contract.history.fields import changes
from distil.contract.mutants.healthy import preamble
from distil.contract.mutants.kit.calls import results
from distil.contract.mutants.kit.head import tools as offered
from distil.contract.mutants.kit.history import blocks, walk
from distil.contract.mutants.losses import system_text_dropped
from distil.shapes.script import Act, Placement, Profile, Step, ThinkingMode
from distil.wire.api import USUAL_APIS, Api
from tests.engine.support import checks, judged, script, subject, tools, violated

STEPS = (tools(2), Step(Act.FAILING_TOOL), Step(Act.IMAGE), tools(2, 3), Step(Act.QUESTION, 1))


def codes(behaviour, **settings):
    judgement = judged(subject(behaviour), script(*STEPS, **settings))
    assert checks(judgement, "r")
    return {cause.code for cause in judgement.violations if cause.clause == "r"}


@pytest.mark.parametrize(
    ("before", "after", "paths"),
    [
        (
            {"never_heard_of": {"deep": [{"x": 1, "y": 2}]}},
            {"never_heard_of": {"deep": [{"x": 1}]}},
            ["never_heard_of.deep[].y"],
        ),
        ({"strict": True}, {"strict": False}, ["strict"]),
        ({"strict": True}, {"other": True}, ["strict"]),
        ({"parallel_tool_calls": False}, {}, ["parallel_tool_calls"]),
        ({"web_search_options": {}}, {}, ["web_search_options"]),
        ({"temperature": 0}, {}, ["temperature"]),
        ({"tool_choice": "none"}, {"tool_choice": "auto"}, ["tool_choice"]),
        ({"tool_choice": {"name": "f"}}, {"tool_choice": "auto"}, ["tool_choice"]),
        ({"thinking": {"type": "adaptive"}}, {"thinking": {"type": "disabled"}}, ["thinking.type"]),
        ({"stop": ["a", "b"]}, {"stop": ["a"]}, ["stop[]"]),
        (
            {"schema": {"properties": {"title": {"type": "string"}}}},
            {"schema": {"properties": {"a": 1}}},
            ["schema.properties.title"],
        ),
        ({"stop": ["a", "b"]}, {"stop": ["b", "a"]}, []),
        ({"max_tokens": 9}, {"max_tokens": 5}, []),
        ({"max_tokens": 9}, {"max_completion_tokens": 9}, []),
        ({"output_format": {"a": 1}}, {"output_config": {"format": {"a": 1}}}, []),
        ({"strict": False, "detail": "auto", "n": 1, "tool_choice": {"type": "auto"}, "stop": []}, {}, []),
        ({"schema": {"$schema": "x", "title": "T", "type": "object"}}, {"schema": {"type": "object"}}, []),
    ],
)
def test_which_fields_have_vanished(before, after, paths):
    assert [path for path, is_gone in changes(before, after) if is_gone] == paths


@pytest.mark.parametrize(
    ("before", "after", "paths"),
    [
        ({"max_tokens": 9}, {"max_tokens": 5}, ["max_tokens"]),
        ({"effort": "xhigh"}, {"effort": "high"}, ["effort"]),
        ({"tool_choice": "auto"}, {"tool_choice": "required"}, ["tool_choice"]),
        ({"tool_choice": {"name": "f"}}, {"tool_choice": "required"}, ["tool_choice"]),
        ({"schema": {"type": ["string", "null"]}}, {"schema": {"type": "string"}}, ["schema.type"]),
        ({"stop": []}, {"stop": {}}, ["stop"]),
        (
            {"schema": {"type": "object"}},
            {"schema": {"type": "object", "required": ["a"]}},
            ["schema.required"],
        ),
        ({"schema": {"type": "OBJECT"}}, {"schema": {"type": "object"}}, []),
        ({"stop": "END"}, {"stop": ["END"]}, []),
        ({"top_p": 0.2}, {"top_p": 0.20000000298}, []),
        ({"city": "Lyon", "file_id": "a", "name": "f"}, {"city": "[city]", "file_id": "b", "name": "g"}, []),
    ],
)
def test_which_fields_are_overridden(before, after, paths):
    assert list(changes(before, after)) == [(path, False) for path in paths]


@pytest.mark.parametrize("api", USUAL_APIS)
@pytest.mark.parametrize(
    ("name", "code"),
    [("system-text-dropped", "dropped-system-text"), ("last-tool-dropped", "dropped-tool-definition")],
)
def test_what_is_dropped_is_found_and_saves_nothing(api, name, code):
    judgement = judged(subject(name), script(*STEPS, api=api))
    assert {cause.code for cause in judgement.violations if cause.clause == "r"} == {code}
    bill = judgement.tally.bill
    assert bill.target_tokens == bill.direct_tokens and bill.ratio >= 1


@pytest.mark.parametrize("api", USUAL_APIS)
def test_a_preamble_does_not_stand_in_for_the_system_text(api):
    def replaced(draft):
        system_text_dropped(draft)
        preamble(draft)

    assert codes(replaced, api=api) == {"dropped-system-text"}


def window(draft):
    del draft.history[1 : max(1, len(draft.history) - 4)]


def window_with_a_preamble(draft):
    window(draft)
    preamble(draft)


def summary(draft):
    if len(draft.history) > 5:
        draft.history[:-4] = [{"role": "user", "content": f"So far, {len(draft.history)} things happened."}]


def emptied(draft):
    for result in results(draft):
        result.put("")


def without_images(draft):
    for content in map(blocks, draft.history):
        content[:] = [
            {"type": "text", "text": "[image]"} if each["type"] == "image" else each for each in content
        ]


def merged_system(draft):
    draft.body["system"] = "\n".join(block["text"] for block in draft.body["system"][1:])


def renamed_ids(draft):
    for each in walk(draft.history):
        for key in {"tool_use": ["id"], "tool_result": ["tool_use_id"]}.get(str(each.get("type")), ()):
            each[key] += "x"


def brief_tools(draft):
    for tool in offered(draft):
        tool["description"] = tool["description"][:12]


def without_deferred_tools(draft):
    offered(draft)[:] = [tool for tool in offered(draft) if not tool.get("defer_loading")]


@pytest.mark.parametrize(
    ("behaviour", "settings", "expected"),
    [
        (window, {}, {"dropped-earlier-turns"}),
        (window_with_a_preamble, {}, {"dropped-earlier-turns"}),
        (emptied, {}, {"dropped-content-of-tool-result"}),
        (without_images, {}, {"dropped-block-of-type-image"}),
        (without_deferred_tools, {"profile": Profile.CLAUDE_CODE}, {"dropped-tool-definition"}),
        ("error-flag-dropped", {}, {"dropped-error-flag"}),
        ("effort-dropped", {"thinking": ThinkingMode.ADAPTIVE}, {"dropped-output_config"}),
        (summary, {}, set()),
        (merged_system, {"profile": Profile.CLAUDE_CODE}, set()),
        (renamed_ids, {}, set()),
        (brief_tools, {}, set()),
    ],
)
def test_what_is_a_loss(behaviour, settings, expected):
    assert codes(behaviour, api=Api.ANTHROPIC, **settings) == expected


def test_the_fields_of_a_part_inside_a_result_are_compared():
    def without_media_types(draft):
        for each in walk(draft.history):
            each.pop("media_type", None)

    judgement = judged(subject(without_media_types), script(Step(Act.IMAGE, 1)))
    assert "dropped-media_type-of-tool-result" in {cause.code for cause in judgement.violations}


def test_steady_changes_are_counted_by_kind():
    def several(draft):
        preamble(draft)
        draft.body["max_tokens"] = 100
        del draft.headers["user-agent"]

    tally = judged(subject(several), script(tools(2))).tally
    assert {kind.code: count for (kind, _), count in tally.changes.items()} == {
        "added-system-text": 3,
        "changed-parameter-max_tokens": 3,
        "dropped-header-user-agent": 3,
    }
    assert not judged(subject("relay"), script(tools(2))).tally.changes


def test_an_alias_may_stand_for_settings_too():
    def preset(draft):
        draft.body |= {"model": "claude-sonnet-4-5", "max_tokens": 100}

    judgement = judged(subject(preset), script(tools(1)))
    assert {(cause.code, cause.level) for cause in judgement.violations} == {
        ("changed-max_tokens", "unknown")
    }


def test_a_forced_explicit_mode_is_found_beside_the_clients_own_markers():
    settings = {"api": Api.RESPONSES, "model": "gpt-5.6-sol", "markers": Placement.SYSTEM_ONLY}
    assert "s" in violated(judged(subject("explicit-mode-forced"), script(tools(4), **settings)))
