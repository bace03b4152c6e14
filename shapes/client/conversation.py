"""One conversation as its client holds it, and the bytes of its next request."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Self

from msgspec import Struct, structs

from distil.shapes.apis import dialect_of
from distil.shapes.apis.extras import Extra, extras_of
from distil.shapes.apis.pieces import Json, merged
from distil.shapes.apis.protocol import CountEndpoint, Dialect
from distil.shapes.client.agent import Agent
from distil.shapes.client.extras import with_headers
from distil.shapes.client.platforms import body_on, headers_on, route_for
from distil.shapes.client.profiles import CLIENTS, place
from distil.shapes.reply import Call
from distil.shapes.request import Marks, Result, Setup
from distil.shapes.rewrites.respell import encode, respell
from distil.shapes.script import Placement, Rewrite, Script
from distil.wire.api import Api
from distil.wire.apis import history_field
from distil.wire.http import Request
from distil.wire.jsonspans import dumps, loads
from distil.wire.routes import Platform, Route

_Rewrites = tuple[Rewrite, ...]
_HISTORY_SLOT = "<the history goes here>"


class Item(Struct, eq=False):
    """One element of the history array."""

    value: Json
    by_client: bool
    markable: bool
    plain: bytes
    """Its spelling with no marker and no rewrite."""
    question: str = ""
    results: tuple[str, ...] = ()
    """The tools' outputs, on the first item of a round's results."""
    spellings: dict[tuple[_Rewrites, int], bytes] = {}


class Conversation(Struct, eq=False):
    script: Script
    setup: Setup
    agent: Agent
    items: list[Item] = []
    turn: int = 0
    planned: Sequence[Result] = ()
    calls: Sequence[Call] = ()
    stored: tuple[str, int] | None = None
    """The id of the response under which the server holds the history, and how many items it holds."""
    extras: Sequence[Extra] = ()

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.script.api)

    @property
    def route(self) -> Route:
        return route_for(self.setup.platform, self.script.api)

    def copy(self) -> Self:
        return structs.replace(self, items=self.items.copy(), agent=structs.replace(self.agent))

    def change(self, **settings: object) -> None:
        self.setup = structs.replace(self.setup, **settings)

    def item(
        self, value: Json, by_client: bool = True, question: str = "", results: tuple[str, ...] = ()
    ) -> Item:
        return Item(value, by_client, self.dialect.markable(value), dumps(value), question, results)

    def ask(self, text: str, image: str = "") -> None:
        self.items.append(self.item(self.dialect.question(text, image), question=text))

    def remind(self, text: str) -> None:
        reminder = f"<system-reminder>{text}</system-reminder>"
        if self.setup.model.system_messages:
            self.items.append(self.item(self.dialect.question(text) | {"role": self.dialect.SYSTEM_ROLE}))
        elif self.dialect.CONTENT_FIELD in self.items[-1].value:
            self.add_text(reminder)
        else:
            self.items.append(self.item(self.dialect.question(reminder)))

    def add_text(self, text: str) -> None:
        self.add_block(self.dialect.TEXT_BLOCK | {"text": text})

    def add_block(self, block: Json, *, first: bool = False) -> None:
        """Add `block` to the client's last message, which has not been sent yet."""
        last, field = self.items[-1], self.dialect.CONTENT_FIELD
        content = last.value[field]
        blocks = [self.dialect.TEXT_BLOCK | {"text": content}] if isinstance(content, str) else content
        value = last.value | {field: [block, *blocks] if first else [*blocks, block]}
        self.items[-1] = self.item(value, question=last.question, results=last.results)

    def answer_calls(self, instead: str | None = None) -> bool:
        """Give each call that the reply held its result. False if it held none."""
        if not self.calls:
            return False
        results = [self._result(index, call, instead) for index, call in enumerate(self.calls)]
        texts = tuple(result.text for result in results)
        for value in self.dialect.results(results, self.setup.profile):
            self.items.append(self.item(value, results=texts))
            texts = ()
        self.calls = ()
        return True

    def _result(self, index: int, call: Call, instead: str | None) -> Result:
        if index >= len(self.planned) or self.planned[index].call.name != call.name:
            return Result(call, f"Error: no tool is named {call.name}.", failed=True)
        planned = self.planned[index]
        return structs.replace(planned, call=call, text=planned.text if instead is None else instead)

    def hear(self, answer: Json) -> None:
        """Take in a reply as the target relayed it."""
        dialect = self.dialect
        echoed = [dialect.echo(value, self.setup) for value in dialect.items_of(answer)]
        self.items += [self.item(value, by_client=False) for value in echoed]
        self.calls = dialect.calls_of(answer)
        self.turn += 1
        if self.setup.server_history and "id" in answer:
            self.stored = answer["id"], len(self.items)

    def request(self) -> Request:
        script, setup = self.script, self.setup
        rewrites = script.rewrites if (self.turn + 1) // 2 % 2 else ()
        if rewrites and not self.dialect.FEATURES.index_stamps:
            rewrites = tuple(each for each in rewrites if each is not Rewrite.INDEX)
        nonce = f"{self.turn:03x}" if Rewrite.NONCE in script.rewrites else "ad2"
        previous, start = self.stored or ("", 0)
        marks = self._marks()
        head_marks = Marks(marks.tools, marks.system, top_level=marks.top_level)
        before, after = _frame(script.api, setup, head_marks, rewrites, nonce, previous)
        items = [item.plain for item in self.items]
        for index in range(start, len(items)) if rewrites else marks.items:
            items[index] = self._spell(index, rewrites, marks)
        separator = b", " if Rewrite.ESCAPING in rewrites else b","
        body = b"".join((before, separator.join(items[start:]), after))
        query = CLIENTS[setup.profile].query if setup.platform is Platform.DIRECT else ""
        path = self.route.path_for(setup.model.name, setup.streamed) + query
        for query in (extra.query for extra in self.extras if extra.query is not None):
            path = path.partition("?")[0] + query
        return Request("POST", path, self.headers(), body)

    def token_count(self, endpoint: CountEndpoint) -> Request:
        """The request that counts the tokens of the next one."""
        body = {name: value for name, value in loads(self.request().body).items() if name in endpoint.fields}
        return Request("POST", endpoint.path + CLIENTS[self.setup.profile].query, self.headers(), dumps(body))

    def headers(self) -> dict[str, str]:
        setup, client = self.setup, CLIENTS[self.setup.profile]
        headers = {"content-type": "application/json", "user-agent": client.user_agent}
        headers |= headers_on(self.route, self.dialect.headers(setup), setup.key)
        return with_headers(headers | dict.fromkeys(client.session_headers, setup.session), self.extras)

    def _marks(self) -> Marks:
        placement = self.script.markers
        unmarked = placement is Placement.NONE or any(extra.unmarked for extra in self.extras)
        if unmarked or not self.setup.model.breakpoints:
            return Marks()
        by_client = [index for index, item in enumerate(self.items) if item.markable and item.by_client]
        by_model = [index for index, item in enumerate(self.items) if item.markable and not item.by_client]
        return place(placement, self.turn, by_client, by_model)

    def _spell(self, index: int, rewrites: _Rewrites, marks: Marks) -> bytes:
        item = self.items[index]
        marked = index in marks.items
        if not marked and (spelled := item.spellings.get((rewrites, index))):
            return spelled
        value = self.dialect.flip(item.value) if Rewrite.STRING_BLOCK in rewrites else item.value
        if marked:
            value = self.dialect.mark(value, self.setup, marks.nested)
        if rewrites:
            value = respell(value, index, rewrites, self.dialect.NULLABLE)
        spelled = encode(value, rewrites)
        if not marked:
            item.spellings[rewrites, index] = spelled
        return spelled


@lru_cache(maxsize=32)
def _frame(
    api: Api, setup: Setup, marks: Marks, rewrites: _Rewrites, nonce: str, previous: str
) -> list[bytes]:
    """The bytes before and after the conversation's items."""
    body = dialect_of(api).fields(setup, marks, nonce, previous)
    body = body_on(route_for(setup.platform, api), body, dialect_of(api).headers(setup))
    body = reduce(merged, (extras_of(api)[name].fields for name in setup.extras), body)
    body[history_field(api)].append(_HISTORY_SLOT)
    if Rewrite.KEY_ORDER in rewrites:
        body = dict(reversed(body.items()))
    return encode(body, rewrites).split(f'"{_HISTORY_SLOT}"'.encode())
