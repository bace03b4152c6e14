"""Plays a session's moves through the target, and sends each request direct as well, for comparison."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from msgspec import structs

from distil.contract.engine.session.delivery import Gate, Gates
from distil.contract.engine.session.relay import Relay, Stub, Upstream, as_received, stubs_for
from distil.contract.engine.session.running_target import RunningTarget
from distil.contract.engine.session.upsets import Upsetter
from distil.contract.history.control import WellBehavedClient, as_sent
from distil.contract.history.turn import Hop, Turn
from distil.contract.prompt.parameters import is_whole
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.model import Provider
from distil.shapes.moves import MAIN, OTHER_KEY, Idle, Move, Restart, Send, Upset
from distil.shapes.script import Act

_DURING_A_REPLY = (Act.EMPTIED_STORE, Act.UNREACHABLE_STORE, Act.FULL_STORE, Act.LOCKED_STORE)


def run(moves: Iterable[Move], running: RunningTarget, reader: PromptReader, chunk: int = 0) -> list[Turn]:
    loop = Loop(running, reader, chunk, Gates(running.subject))
    share_restarts(running, [(loop, iter(moves))])
    return loop.turns


def share_restarts(running: RunningTarget, sessions: Sequence[tuple["Loop", Iterator[Move]]]) -> None:
    """Plays each session up to its next restart, restarts the target once for them all, and so on."""
    while sessions := [(loop, moves) for loop, moves in sessions if loop.take_until_a_restart(moves)]:
        running.restart()


@dataclass
class _LingeringReply:
    relay: Relay
    gate: Gate
    done: Future[None]


class Loop:
    def __init__(
        self, running: RunningTarget, reader: PromptReader, chunk: int, gates: Gates, sessions: int = 1
    ) -> None:
        """`sessions` that take turns on one clock divide their pauses, so that none waits out a lifetime."""
        self._gates, self._sessions = gates, sessions
        self._running, self._subject = running, running.subject
        self._direct = Provider(self._subject.provider, reader)
        self._upstream = Upstream(Provider(self._subject.provider, reader), running, chunk)
        self._well_behaved = WellBehavedClient(reader)
        self._earlier_restarts, self._upsetter = running.restarts, Upsetter(running)
        self._lingering: _LingeringReply | None = None
        self.turns: list[Turn] = []

    def take(self, move: Move) -> None:
        subject = self._subject
        match move:
            case Send() if move.lingers:
                self.finish_lingering()
                self._start_lingering(move)
            case Send():
                self._send(move)
            case Idle(seconds):
                # A clock jump would time a real proxy's open request out, and a function sees no reply.
                if seconds and (subject.remote or not subject.sees_replies):
                    self.finish_lingering()
                self._running.idle(seconds)
            case Restart() if self._upsetter.allows_a_restart():
                self.finish_lingering()
                self._running.restart()
            case Upset(act):
                if subject.remote or act not in _DURING_A_REPLY:
                    self.finish_lingering()
                self._upsetter.take(move, self.turns)

    def take_until_a_restart(self, moves: Iterator[Move]) -> bool:
        """Returns whether it stopped at a restart, which is then the caller's to make."""
        try:
            for move in moves:
                if isinstance(move, Restart) and self._upsetter.allows_a_restart():
                    return True
                self.take(move)
        finally:
            self.finish_lingering()
        self.end()
        return False

    def end(self) -> None:
        self.finish_lingering()
        self._upsetter.end()

    def finish_lingering(self) -> None:
        """Let the lingering reply, if there is one, reach its end."""
        lingering, self._lingering = self._lingering, None
        if lingering:
            lingering.gate.released.set()
            lingering.done.result()
            self._record(lingering.relay, hidden=not (lingering.relay.sent and lingering.relay.sent.streamed))

    def _start_lingering(self, move: Send) -> None:
        self._running.tick(move.pause / self._sessions)
        gate = Gate(self._gates)
        relay = Relay(self._upstream, move, gate)
        worker = ThreadPoolExecutor(1)
        done = worker.submit(relay.run)
        worker.shutdown(wait=False)
        done.add_done_callback(lambda _: gate.reached.set())
        gate.reached.wait()
        self._lingering = _LingeringReply(relay, gate, done)

    def _send(self, move: Send) -> None:
        if move.conversation == OTHER_KEY and not self._subject.sees_credentials:
            return
        self._running.tick(move.pause / self._sessions)
        relay = Relay(self._upstream, move, stubs=() if move.expand is None else self._earlier_stubs(move))
        if move.was_accepted and relay.sent:
            self._upstream.provider.waived |= self._direct.believe(move.request, relay.sent)
        relay.run()
        if move.optional and not relay.was_passed_on():
            return
        in_flight = self._lingering is not None and self._lingering.gate.holding
        self.finish_lingering()
        self._record(relay, in_flight=in_flight)
        self._upstream.provider.reveal()
        self._direct.reveal()
        self._upsetter.after(move)
        if move.hear and relay.received.answer is not None:
            move.hear(relay.received.answer)

    def _earlier_stubs(self, move: Send) -> Sequence[Stub]:
        """Those of the main conversation's last request, where this request does not hold them.

        Another credential must not get their originals. A model whose history the provider holds must.
        """
        last = next((turn for turn in reversed(self.turns) if turn.conversation == MAIN), None)
        if not (last and last.sent and last.forwarded):
            return ()
        stubs = stubs_for(self._subject).in_view(last.sent, last.forwarded)
        if move.conversation == OTHER_KEY:
            return [(handle, None) for handle, _ in stubs[:1]]
        is_held = self._subject.promises and not is_whole(last.sent.parameters)
        return stubs if is_held and not self._upsetter.so_far.acts else ()

    def _record(self, relay: Relay, *, hidden: bool = False, in_flight: bool = False) -> None:
        move, outcome, hop = relay.move, None, relay.main_hop()
        control = self._well_behaved.request_like(move.request, relay.sent, hop) if relay.sent else None
        # Where the scripted failure reached the client, it would have reached it direct too.
        if relay.sent and not (relay.failed and relay.received.answer is None):
            # After an expand call the client holds a reply that it could not have got direct.
            request, prompt = (
                (control.request, control.prompt or relay.sent) if control else (move.request, relay.sent)
            )
            # Nor can it hold a translated one as the provider gave it, so the provider believes the client.
            reply = None if relay.expansion or prompt.api is not relay.sent.api else move.reply
            outcome = self._direct.take(request, prompt, relay.time, reply, hidden=hidden)
            outcome = structs.replace(outcome, assumption="") if move.was_accepted else outcome
            if relay.received.answer and not outcome.refusal:
                self._direct.know_as(prompt, reply, relay.received.answer)
            if control:
                control, outcome = (
                    structs.replace(control, outcome=outcome),
                    as_sent(outcome, prompt, relay.sent),
                )
        side_reply = None
        if move.conversation and not relay.sent:
            side_reply = as_received(self._direct.serve(move.request, relay.time).response, is_side=True)
        if self._running.is_bypassed:
            return
        self._upsetter.before(relay.sent, self.turns, is_bound=bool(outcome and outcome.bound))
        self.turns.append(
            Turn(
                number=len(self.turns) + 1,
                time=relay.time,
                direct=Hop(move.request, relay.sent, outcome, reply=side_reply),
                upstream=tuple(relay.hops),
                hop=hop,
                received=relay.received,
                step=move.step,
                conversation=move.conversation,
                stamp=move.stamp,
                restarts=self._running.restarts - self._earlier_restarts,
                upsets=self._upsetter.so_far,
                provider_failed=relay.failed or relay.broken,
                in_flight=in_flight,
                expansion=relay.expansion,
                control=control,
                refused_encoding=relay.refused_encoding,
            )
        )
