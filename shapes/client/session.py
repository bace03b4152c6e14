"""Plays a script as a client would: each request is built from the replies as they arrived."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import Post
from distil.shapes.apis.pieces import Json, merged
from distil.shapes.apis.protocol import CompactEndpoint
from distil.shapes.client import extras, prose
from distil.shapes.client.agent import Agent, Corpus
from distil.shapes.client.conversation import Conversation
from distil.shapes.client.platforms import name_on, route_for, suited_to
from distil.shapes.client.profiles import toolkit_of
from distil.shapes.client.scripted_replies import ScriptedReplies, compacts_in_reply, digits
from distil.shapes.client.toolkits import CATALOGUE, DEFERRED, TOOL_SEARCH, filled_up, private_tool
from distil.shapes.models import MODELS, Model
from distil.shapes.moves import (
    DUMMY_KEY,
    FORK,
    MAIN,
    OTHER_KEY,
    SIBLING,
    STRANGER,
    Idle,
    Move,
    Restart,
    Send,
    Upset,
)
from distil.shapes.replies import render
from distil.shapes.reply import Reply, Text, Verbatim
from distil.shapes.request import Setup
from distil.shapes.rewrites import revisions
from distil.shapes.script import (
    EVENTS,
    EXPAND_MISHAPS,
    UPSETS,
    UPSTREAM_STATUSES,
    Act,
    Mishap,
    Profile,
    Revision,
    Script,
    Step,
    ThinkingMode,
)
from distil.wire.apis import history_field
from distil.wire.http import Request
from distil.wire.jsonspans import dumps, loads
from distil.wire.routes import Platform
from distil.wire.usage import Usage

_SECOND_KEY = "sk-distil-dummy-2"
_STRANGERS_KEY = "sk-distil-dummy-3"
_EXPANDS = (Act.EXPAND, Act.QUICK_EXPAND, Act.SPOKEN_EXPAND, Act.PARALLEL_EXPAND)
_STRAY_INDEX = 987_654_321
_PLAIN_QUESTION = Step(Act.QUESTION)


class _Unanswered(Exception):
    """The client got no reply to build on, so the session ends."""


def play(
    script: Script,
    corpus: Corpus,
    stamp: str,
    model_name: str | None = None,
    platform: Platform = Platform.DIRECT,
    known: Model | None = None,
) -> Iterator[Move]:
    """The moves of `script`. `stamp`, eight characters, makes this run's text unlike any other's."""
    session = Session(script, corpus, stamp, model_name, platform, known)
    if next((step.act for step in script.steps if step.act in (Act.LEAVE, Act.JOIN)), None) is Act.JOIN:
        yield Upset(Act.LEAVE)
    for number, step in enumerate(session.script.steps, 1):
        yield from session.take(number, step)
    yield from session.end()


class Session:
    """A client that is given its steps one at a time.

    The reply to a request has to lead into the next step that is no event. So the newest request, and the
    events after it, are held back until that step, or the end, is known.
    """

    def __init__(
        self,
        script: Script,
        corpus: Corpus,
        stamp: str,
        model_name: str | None,
        platform: Platform = Platform.DIRECT,
        known: Model | None = None,
    ) -> None:
        """`known` is what the client knows of the model, where a gateway asks another than the script's."""
        route = route_for(platform, script.api)
        script, self.platform = suited_to(route, script), platform
        self.script, self.corpus, self.stamp = script, corpus, stamp
        self.model = structs.replace(
            known or MODELS[script.model], name=model_name or name_on(route, script.model)
        )
        self.renamed = model_name is not None
        self.features = dialect_of(script.api).FEATURES
        if platform is not Platform.DIRECT:
            self.features = self.features._replace(count_endpoint=None, compact_endpoint=None)
        self.step = 0
        self.held_events: list[tuple[int, Step]] = []
        self.unanswered = False
        self.replies = ScriptedReplies(
            script, self.model, corpus.topics, lambda payload: self.main.agent.render(payload)
        )
        self.failure, self.outage = 0, False
        self.mishap: Mishap | None = None
        self.main = self._open(stamp)
        self.sent: list[Conversation] = []
        """The main conversation as it stood at each of its requests."""
        self.after_reply = self.main
        """The main conversation just after its last reply, before the client added to it."""
        self.sibling: Conversation | None = None
        self.extra_rounds = extras.rounds(script.api, self.main.extras)

    def take(self, number: int, step: Step) -> Iterator[Move]:
        """The moves that the script's step `number` lets the client make."""
        if not self.model.can_take(step):
            step = structs.replace(step, act=Act.TOOL, n=0)
        for again in range(step.repeat + 1):
            each = structs.replace(step, payload=replace(step.payload, seed=step.payload.seed + again))
            if step.act in EVENTS:
                self.held_events.append((number, each))
                continue
            yield from self._release(each)
            if self.unanswered:
                return
            self.step = number
            if step.act is Act.COMPACTION and step.n % 3 == 2 and self.features.compact_endpoint:
                yield self._compact(self.features.compact_endpoint)
            self._advance(each)

    def can_take(self, step: Step) -> bool:
        """A server tool, and compaction in a reply, have to be declared from the first request on."""
        setup = self.main.setup
        return not self.model.can_take(step) or (
            setup.server_tool
            if step.act is Act.SERVER_TOOL
            else setup.server_compaction or not compacts_in_reply(step)
        )

    def end(self) -> Iterator[Move]:
        yield from self._release(_PLAIN_QUESTION)
        for extra in () if self.unanswered else self.main.extras:
            if extra.ends and extra.answers is None:
                side = self._fork(Step(Act.FORK, 2 * self.replies.serial))
                yield structs.replace(
                    self._send(side, FORK), reply=self.replies.prescribed(self.main, extra.says, extra.ends)
                )
            # A target that was given a model's name may serve no other.
            if extra.posts and not (self.renamed and extra.posts.names_another_than(self.model.name)):
                yield from self._post(extra.posts)

    def _release(self, upcoming: Step) -> Iterator[Move]:
        if self.unanswered:
            return
        events, self.held_events = self.held_events, []
        try:
            for round_ in self.extra_rounds:
                yield from self._extra_round(round_)
            yield from self._send_main(upcoming)
            for self.step, event in events:
                yield from self._event(event, upcoming)
        except _Unanswered:
            self.unanswered = True

    def _open(self, stamp: str, key: str = DUMMY_KEY) -> Conversation:
        script = self.script
        toolkit = toolkit_of(script.profile, self.model)
        defers = script.profile is Profile.CLAUDE_CODE
        tools = (*toolkit.tools[: 1 if script.short_head else None], *CATALOGUE * script.many_tools)
        tools += (private_tool(stamp), *(TOOL_SEARCH, DEFERRED) * defers)
        setup = Setup(
            profile=script.profile,
            model=self.model,
            system=prose.system_text(stamp, 0 if script.short_head else self.model.system_chars),
            tools=filled_up(tools) if script.most_tools else tools,
            thinking=script.thinking,
            lifetime=script.lifetime,
            streamed=script.streamed,
            session=f"{stamp}-0000-4000-8000-{digits(stamp)[:12]}",
            key=key,
            platform=self.platform,
            server_history=script.server_history and self.features.server_history,
            server_tool=self.model.rich_tools and any(step.act is Act.SERVER_TOOL for step in script.steps),
            server_compaction=self.model.compacts and any(compacts_in_reply(step) for step in script.steps),
            extras=script.extras,
        )
        agent = Agent(toolkit, self.corpus, stamp, defers)
        conversation = Conversation(
            script, setup, agent, extras=extras.filled(script, agent, self.model.name)
        )
        conversation.ask(prose.opening(stamp))
        if script.profile in (Profile.CLAUDE_CODE, Profile.GEMINI_CLI):
            conversation.add_text("<context>\nThe working folder is /srv/app.\n</context>\n")
        for block in reversed([block for extra in conversation.extras for block in extra.asks]):
            conversation.add_block(block, first=True)
        conversation.items += [
            conversation.item(item) for extra in conversation.extras for item in extra.sends
        ]
        return conversation

    def _extra_round(self, round_: extras.Round) -> Iterator[Move]:
        main, parts = self.main, []
        if self.script.thinking is not ThinkingMode.OFF:
            parts.append(self.replies.thought(_PLAIN_QUESTION, f"{self.stamp}-{self.replies.serial}"))
        yield from self._exchange(
            main, MAIN, _PLAIN_QUESTION, self.replies.prescribed(main, round_.says, round_.ends, *parts)
        )
        main.calls = ()
        if round_.answers is None:
            main.ask(self._question(self.replies.serial))
        main.items += map(main.item, round_.answers or ())

    def _post(self, post: Post) -> Iterator[Move]:
        body = post.body
        if "$request" in repr(body):
            last = loads(self.sent[-1].request().body)
            kept = {name: each for name, each in last.items() if name in (post.keeps or last)}
            body = extras.with_request(body, merged(kept, post.adds))
        request = Request("POST", post.path, merged(self.main.headers(), post.headers), dumps(body))
        parts = tuple(map(Verbatim, post.says)) or (Text("Done."),)
        self.replies.serial += 1
        reply = Reply(parts, f"{self.stamp}-{self.replies.serial}", (post.ends,))
        yield Send(
            request, reply, None, self.step, SIBLING, self.stamp, given=post.gets, optional=post.optional
        )
        if post.then:
            yield from self._post(post.then)

    def _advance(self, step: Step) -> None:
        """Add to the main conversation what `step` has the client add."""
        main = self.main
        self.after_reply = main.copy()
        if main.setup.tools_forbidden:
            main.change(tools_forbidden=False)
        answered = main.answer_calls()
        if step.act is Act.REVISE:
            revisions.revise(main, list(Revision)[step.n % len(Revision)])
        elif step.act is Act.PARAMETERS:
            revisions.change_parameters(main, step.n)
        elif step.act is Act.COMPACTION and step.n % 3 == 0:
            revisions.summarise(
                main, f"A summary of the work on project {self.stamp} up to step {self.step}."
            )
        if not answered or step.act is Act.INTERRUPT:
            self._ask(step)
        if step.act is Act.SYSTEM:
            main.remind(f"The working folder changed at step {self.step}.{step.payload.seed}.")

    def _ask(self, step: Step) -> None:
        main, text, image = self.main, self._question(step.n), ""
        if step.act is Act.IMAGE:
            image = prose.picture(step.payload.seed, 200 if step.n else 24)
        elif step.act is Act.PASTE:
            text += f"\n\n{main.agent.render(step.payload)}"
        main.ask(text, image)
        if step.act is Act.DOCUMENT:
            main.add_block(main.dialect.pdf_block(prose.document(step.payload.seed)))

    def _event(self, step: Step, upcoming: Step) -> Iterator[Move]:
        match step.act:
            case Act.RETRY | Act.REWIND:
                back = 1 if step.act is Act.RETRY else min(step.n + 2, len(self.sent))
                self.main = self.sent[-back]
                del self.sent[-back:]
                self.after_reply = self.main.copy()
                yield from self._send_main(upcoming)
            case Act.FORK:
                yield self._send(self._fork(step), FORK)
            case Act.SIBLING:
                yield from self._sibling(step)
            case Act.SIDE:
                yield from self._side(step)
            case Act.CROWD:
                for _ in range(step.n + 1):
                    yield self._send(self._stranger(step, DUMMY_KEY), STRANGER)
            case Act.OVERLAP:
                side = self.sent[-1].copy() if step.n else self._fork(step)
                yield structs.replace(self._send(side, FORK), lingers=True)
                yield Idle(step.n)
            case Act.IDLE:
                yield Idle(step.n)
            case Act.RESTART:
                yield Restart()
            case Act.CREDENTIAL:
                yield self._other_credential(step)
            case Act.MISHAP:
                self.mishap = list(Mishap)[step.n % len(Mishap)]
            case Act.NEW_TOKEN:
                # A stored response may belong to the key that it was issued to.
                if not self.main.setup.server_history:
                    self.main.change(key=f"{DUMMY_KEY}-{self.replies.serial}")
            case Act.THREAD:
                if self.features.threads and self.platform is Platform.DIRECT:
                    self.main.change(starts_threads=not self.main.setup.starts_threads)
                    yield Upset(step.act)
            case act if act in UPSETS:
                yield Upset(act, step.n)
            case _:
                self.failure = UPSTREAM_STATUSES[step.n % len(UPSTREAM_STATUSES)]
                self.outage = step.act is Act.OUTAGE

    def _fork(self, step: Step) -> Conversation:
        retell = step.n % 2 and self.after_reply.calls
        side = (self.after_reply if retell else self.main).copy()
        other = replace(step.payload, seed=step.payload.seed + 500)
        side.answer_calls((self.corpus.render(other, self.stamp, "") or "aborted") if retell else None)
        side.ask(self._question(step.n + 5))
        return side

    def _sibling(self, step: Step) -> Iterator[Move]:
        round_ = Step(Act.TOOL, payload=replace(step.payload, seed=step.payload.seed + 700 + self.step))
        if self.sibling is None:
            self.sibling = self._open(self.stamp)
            yield from self._exchange(self.sibling, SIBLING, round_)
        if not self.sibling.answer_calls():
            self.sibling.ask(self._question(step.n))
        yield from self._exchange(self.sibling, SIBLING, round_)

    def _side(self, step: Step) -> Iterator[Move]:
        main, side = self.main.setup, self._open(self.stamp)
        side.setup = main
        if step.n % 3 == 1:
            if endpoint := self.features.count_endpoint:
                request = self.sent[-1].token_count(endpoint)
                yield Send(request, step=self.step, conversation=SIBLING, stamp=self.stamp)
        elif step.n % 3 == 0:
            side.change(system="Give this conversation a short title.", tools=main.tools[:1])
            yield self._send(side, SIBLING)
        else:
            side.change(system=f"You are a subagent. {main.system}", tools=main.tools[1:])
            side.items = []
            side.ask(self._question(self.step))
            yield from self._exchange(side, SIBLING, Step(Act.TOOL, payload=step.payload))
            if side.answer_calls():
                yield self._send(side, SIBLING)

    def _stranger(self, step: Step, key: str) -> Conversation:
        """Another project's conversation, after its first tool round."""
        other = self._open(digits(f"{self.stamp} {self.replies.serial}")[:8], key)
        reply = self.replies.plan(other, Step(Act.TOOL, payload=step.payload))
        other.hear(render(self.script.api, reply, self.model.name, Usage(0, 0, 0, 0, 0)))
        other.stored = None
        other.answer_calls()
        return other

    def _other_credential(self, step: Step) -> Send:
        # Signatures and stored responses belong to the key that they were issued to.
        if step.n % 2 or self.model.binds or self.script.server_history:
            return structs.replace(self._send(self._stranger(step, _STRANGERS_KEY), OTHER_KEY), expand=0)
        side = self.sent[-1].copy()
        side.change(key=_SECOND_KEY)
        return self._send(side, OTHER_KEY)

    def _compact(self, endpoint: CompactEndpoint) -> Send:
        main = self.main
        main.answer_calls()
        history = [item.value for item in main.items]
        body = dumps({"model": main.setup.model.name, history_field(self.script.api): history})

        def hear(answer: Json) -> None:
            kept = answer.get(endpoint.items_field, ())
            main.items = [main.item(value, by_client="role" in value) for value in kept]
            main.stored = None

        request = Request("POST", endpoint.path, main.headers(), body)
        return Send(request, None, hear, self.step, MAIN, self.stamp)

    def _send_main(self, upcoming: Step) -> Iterator[Move]:
        self.sent.append(self.main.copy())
        yield from self._exchange(self.main, MAIN, upcoming)

    def _exchange(
        self, conversation: Conversation, name: str, upcoming: Step, reply: Reply | None = None
    ) -> Iterator[Move]:
        """Send a request whose reply the conversation keeps, and send it again after a scripted failure."""
        turn = conversation.turn
        send = structs.replace(self._send(conversation, name, upcoming), hear=conversation.hear)
        send = structs.replace(send, reply=reply or send.reply)
        if failure := self.failure:
            self.failure = 0
            yield structs.replace(send, failure=failure, outage=self.outage)
        if conversation.turn == turn and (mishap := self.mishap):
            self.mishap = None
            if mishap is Mishap.MISSPELLED:
                send = structs.replace(send, refused_bytes=b"%d" % _STRAY_INDEX)
            yield _going_wrong(send, mishap, conversation)
        if conversation.turn == turn:
            yield send
        if conversation.turn == turn:
            raise _Unanswered

    def _send(self, conversation: Conversation, name: str, upcoming: Step = _PLAIN_QUESTION) -> Send:
        request = conversation.request()
        reply = self.replies.plan(conversation, upcoming)
        expands = upcoming.act in _EXPANDS
        expand = upcoming.n if expands and not conversation.setup.tools_forbidden else None
        return Send(request, reply, None, self.step, name, conversation.agent.stamp, expand, upcoming.act)

    def _question(self, n: int) -> str:
        return prose.question(self.replies.topic(n))


def _going_wrong(send: Send, mishap: Mishap, conversation: Conversation) -> Send:
    if mishap is Mishap.MISSPELLED:
        stray = conversation.copy()
        stray.items[-1] = stray.item(stray.items[-1].value | {"index": _STRAY_INDEX})
        return structs.replace(send, request=stray.request())
    if mishap in EXPAND_MISHAPS and send.reply:  # No two replies bear the same signatures.
        send = structs.replace(send, reply=structs.replace(send.reply, serial=f"{send.reply.serial}-lost"))
    return (
        structs.replace(send, failure=400)
        if mishap is Mishap.REFUSED
        else structs.replace(send, mishap=mishap)
    )
