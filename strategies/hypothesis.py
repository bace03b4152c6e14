"""The public strategies. They make the same choices as the sweep, so both shrink toward the dull case."""

from collections.abc import Iterable

from hypothesis import strategies as st

from distil.shapes.script import Script, Step
from distil.strategies.choices import Pick, pick_script, pick_step
from distil.wire.api import Api


def _picker(draw: st.DrawFn) -> Pick:
    return lambda options: draw(st.sampled_from(options))


@st.composite
def steps(draw: st.DrawFn) -> Step:
    return pick_step(_picker(draw))


@st.composite
def sessions(draw: st.DrawFn, apis: Iterable[Api | str] = Api, max_steps: int = 12) -> Script:
    """Scripts of valid, growing sessions, for `@given(sessions())`."""
    chosen = [Api(api) for api in apis]
    return pick_script(_picker(draw), chosen, tuple(draw(st.lists(steps(), min_size=1, max_size=max_steps))))
