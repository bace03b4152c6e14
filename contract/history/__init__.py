"""What happened in a session, on both sides of the target. Clauses are pure functions of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from distil.contract.history.links import Link
from distil.contract.history.losses import Loss, losses_in
from distil.contract.history.stubs import Stubs
from distil.contract.history.turn import Turn
from distil.contract.prompt.model import Prompt
from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings


class Disturbance(StrEnum):
    IDLE = "idle"
    INTERRUPTION = "interruption"
    """Restarts, other conversations and other credentials."""


@dataclass(frozen=True)
class Controls:
    """Extra runs that tell one cause from another. The engine makes only those that a history calls for."""

    first_sight: Mapping[int, Prompt] = field(default_factory=dict)
    """By turn number: what a target with an empty store forwards when given that request alone."""
    changed_without: Mapping[Disturbance, frozenset[int]] = field(default_factory=dict)
    """The script's steps at which old content still changes when the disturbance is taken out."""
    steady_without_replay: bool = False
    """The client's respellings vanish even with prefix replay off, so they prove nothing about replay."""

    def blames(self, disturbance: Disturbance, turn: Turn) -> bool:
        return turn.step not in self.changed_without.get(disturbance, ())


@dataclass(frozen=True)
class History:
    turns: Sequence[Turn]
    links: Sequence[Link]
    controls: Controls = Controls()
    recorded: bool = False
    """The requests come from a file, so the replies were not the ones that the client really got."""
    answers_calls: bool = True
    """Replies pass through the target, so it could answer a call to a tool of its own."""
    stubs: Stubs = field(default_factory=Stubs)
    provider: Settings = DEFAULT_SETTINGS
    """The settings of the provider model that it was played against."""
    seamless: bool = False
    """As in `Subject`."""

    @cached_property
    def losses(self) -> Mapping[Turn, Sequence[Loss]]:
        """For each turn that reached the provider, what the model was meant to get and did not."""
        return losses_in(self.turns)

    @property
    def until_a_loss(self) -> "History":
        """Without the turns after the target lost its store, of which little can be asked."""
        kept = [turn for turn in self.turns if not turn.upsets.after_a_loss]
        if len(kept) == len(self.turns):
            return self
        return replace(
            self, turns=kept, links=[each for each in self.links if not each.turn.upsets.after_a_loss]
        )
