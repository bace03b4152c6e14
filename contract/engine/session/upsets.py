"""Plays the upsets of one session, and knows how much may still be asked of the target after each.

An upset happens to the target and not to the conversation: its store fails, or it is put in the path midway.
Any target has to go on answering. Only a `seamless` one has to keep the cache and the thinking too, and even
that one is excused once it has really lost what it stored.
"""

from collections.abc import Sequence

from distil.contract.engine.session.running_target import RunningTarget
from distil.contract.history.turn import Turn, Upsets
from distil.contract.prompt.model import Prompt
from distil.contract.targets.subject import Upgradable
from distil.shapes.moves import MAIN, Send, Upset
from distil.shapes.script import Act

_INHERITING = frozenset({Act.UPGRADE, Act.JOIN, Act.THREAD})


class Upsetter:
    def __init__(self, running: RunningTarget) -> None:
        self._running, self._subject = running, running.subject
        self._acts: tuple[Act, ...] = ()
        self._after_a_loss = False
        self._requests_left = 0
        """How many more meet the store's fault."""
        self._may_hold_writes = False
        """The target may have only in memory what its store did not take."""
        self._needs_replacing = False

    @property
    def so_far(self) -> Upsets:
        return Upsets(self._acts, self._after_a_loss, self._running.store_fault)

    def take(self, move: Upset, turns: Sequence[Turn]) -> None:
        """One that cannot happen to this target leaves no trace."""
        running, subject, act = self._running, self._subject, move.act
        match act:
            case Act.LOST_STORE if subject.can_lose_store:
                running.lose_store()
                self._note(act, is_a_loss=True)
            case Act.EMPTIED_STORE if subject.can_lose_store and running.empty_store():
                self._note(act, is_a_loss=True)
            case Act.FULL_STORE | Act.LOCKED_STORE:
                self._impair(move, turns)
            case Act.UNREACHABLE_STORE if subject.can_lose_store:
                self._impair(move, turns)
            case Act.UPGRADE if isinstance(running.target, Upgradable) and self.allows_a_restart():
                running.target.upgrade()
                self._note(act, is_a_loss=not subject.seamless)
            case Act.SLOW_CLOCK if subject.seamless:
                running.clock_lag = move.n
            case Act.LEAVE:
                running.is_bypassed = True
            case Act.JOIN if running.is_bypassed:
                running.is_bypassed = False
                self._note(act, is_a_loss=not subject.seamless)
            case Act.THREAD:
                self._note(act, is_a_loss=False)

    def allows_a_restart(self) -> bool:
        """If so, the caller makes one. A restart loses the writes that the target could not store."""
        if self._may_hold_writes and self._subject.can_lose_store:
            self._note(Act.RESTART, is_a_loss=True)
        return self._subject.can_lose_store if self._may_hold_writes else self._subject.renewable

    def before(self, sent: Prompt | None, turns: Sequence[Turn], *, is_bound: bool) -> None:
        """A target that has kept to a conversation's old ways may leave them once the history is another.

        It may not while the request holds thinking that is bound to them.
        """
        if not (self._after_a_loss or (_INHERITING.intersection(self._acts) and not is_bound)):
            return
        last = turns[-1].sent if turns else None
        if sent and last and sent.keys[: len(last.keys)] != last.keys:
            self._note(Act.REVISE, is_a_loss=True)

    def after(self, move: Send) -> None:
        running = self._running
        running.clock_lag = 0
        if running.store_fault:
            self._requests_left -= 1
            if not self._requests_left:
                running.impair_store(None)
        elif move.conversation == MAIN and not running.is_bypassed:
            self._may_hold_writes = False

    def end(self) -> None:
        """A proxy serves other sessions next, which must not meet what a failed write has left behind."""
        running = self._running
        running.is_bypassed, running.clock_lag = False, 0
        if running.store_fault:
            running.impair_store(None)
        if self._needs_replacing:
            self._needs_replacing = False
            running.replace()

    def _impair(self, move: Upset, turns: Sequence[Turn]) -> None:
        """A proxy that has changed no prompt has nothing to remember, so its files are logs and no store."""
        subject = self._subject
        has_state = not subject.remote or any(turn.changed for turn in turns)
        if has_state and self._running.impair_store(move.act):
            self._requests_left, self._may_hold_writes = move.n + 1, True
            self._needs_replacing, self._running.spare = subject.remote, None
            is_out_of_reach = move.act is Act.UNREACHABLE_STORE and bool(turns)
            self._note(move.act, is_a_loss=is_out_of_reach or not subject.seamless)

    def _note(self, act: Act, *, is_a_loss: bool) -> None:
        self._acts += (act,)
        self._after_a_loss |= is_a_loss
