import subprocess
import sys

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from distil.contract.results import saved
from distil.shapes.models import MODELS
from distil.shapes.payload import Payload, PayloadKind
from distil.shapes.script import NEVER_DRAWN, Act, Placement, Profile, Rewrite, Step
from distil.strategies import markers, payloads, rewrites, sessions, steps
from distil.strategies.search.shrinking import features
from distil.wire.api import Api
from tests.strategies.test_scripts import DIMENSIONS, assert_accepted_direct

few = settings(max_examples=15)
searching = settings(max_examples=2_000, phases=[Phase.generate, Phase.shrink])


def test_sessions_reach_every_value():
    unseen = {name: set(wanted) - NEVER_DRAWN for name, (wanted, _) in DIMENSIONS.items()}

    def is_the_last_needed(script):
        for name, (_, values_of) in DIMENSIONS.items():
            unseen[name] -= set(values_of(script))
        return not any(unseen.values())

    find(sessions(Api), is_the_last_needed, settings=settings(max_examples=5_000, phases=[Phase.generate]))


@few
@given(sessions(markers="top-level", rewrites=["nonce", "index"], payloads=payloads("json", 900)))
def test_values_are_pinned_and_the_rest_suits_them(script):
    assert script.markers is Placement.TOP_LEVEL
    assert script.rewrites == (Rewrite.NONCE, Rewrite.INDEX)
    assert (script.api, script.profile) == (Api.ANTHROPIC, Profile.CLAUDE_CODE)
    assert {(step.payload.kind, step.payload.size) for step in script.steps} <= {(PayloadKind.JSON, 900)}
    assert_accepted_direct(script)


@few
@given(
    sessions(
        ["chat", "gemini"],
        3,
        markers=markers().filter(lambda placement: placement is not Placement.NONE),
        rewrites=rewrites(),
        steps=steps(st.sampled_from(["tool", "read"]), repeat=0),
    )
)
def test_strategies_are_pinned_and_the_rest_suits_them(script):
    assert script.api is Api.CHAT and MODELS[script.model].breakpoints
    assert len(script.steps) <= 3 and {step.act for step in script.steps} <= {Act.TOOL, Act.READ}
    assert_accepted_direct(script)


@few
@given(sessions(steps=[steps("read"), None, Step(Act.IDLE, 700)], payloads=Payload(size=7)))
def test_a_list_pins_each_step(script):
    first, second, third = script.steps
    assert (first.act, second.payload.size, third) == (Act.READ, 7, Step(Act.IDLE, 700))


@given(
    st.sampled_from(list(MODELS)).flatmap(lambda model: sessions(Api, model=model, markers=markers(model)))
)
def test_a_model_takes_the_markers_drawn_for_it(script):
    saved.check(script)
    assert MODELS[script.model].breakpoints or script.markers is Placement.NONE


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sessions("gemini", markers="moving"), "markers=moving with apis=gemini; valid there: none"),
        (lambda: sessions(profile="codex", rewrites=["nonce"]), "rewrites=nonce with .* and profile=codex"),
        (lambda: sessions(model="claude-opus-5-6", thinking="off"), "valid there: adaptive"),
        (lambda: sessions(["chat"], server_history=True), "no session has server_history=True"),
        (lambda: sessions(model="gpt-0"), "no session has model=gpt-0"),
        (lambda: sessions(markers="sideways"), "markers='sideways' is not valid"),
        (lambda: sessions(marker="none"), "cannot pin marker"),
        (lambda: sessions(api="chat"), "cannot pin api"),
        (lambda: sessions([]), "names no API"),
        (lambda: sessions(steps=steps(), payloads=payloads()), "leaves no payload open"),
        (lambda: steps("idle", n=-1), "n=-1 is not valid"),
        (lambda: markers("gpt-0"), "is none of"),
        (
            lambda: find(
                sessions("gemini", markers=st.just("head")), bool, settings=settings(phases=[Phase.generate])
            ),
            "no session has markers=head",
        ),
    ],
)
def test_an_impossible_pin_is_refused(make, message):
    with pytest.raises(InvalidArgument, match=message):
        make()


def test_steps_shrink_by_deletion_and_settings_to_the_simplest():
    def restarts_after_a_read(script):
        acts = [step.act for step in script.steps]
        return Act.READ in acts and Act.RESTART in acts[acts.index(Act.READ) :]

    smallest = find(sessions(), restarts_after_a_read, settings=searching)
    assert smallest.steps == (Step(Act.READ), Step(Act.RESTART))
    assert features(smallest) == {"read", "restart"}


def test_the_commands_do_not_import_hypothesis():
    program = (
        "import sys; sys.modules['hypothesis'] = None; import distil.strategies.covering, distil.testing;"
        "from distil.cli import main; main(['validate', '--help'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
