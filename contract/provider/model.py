"""The provider: it judges a request, uses its cache, bills, and answers."""

from collections.abc import Callable, Mapping
from functools import partial

from msgspec import structs

from distil.contract.apis import dialect_of
from distil.contract.apis.refusal import Refusal
from distil.contract.apis.service import Host, Json
from distil.contract.prompt.model import Prompt
from distil.contract.prompt.reader import PromptReader
from distil.contract.provider.caches.entries import Deployment, Use
from distil.contract.provider.caches.kinds import CACHES
from distil.contract.provider.facts import facts_for, facts_of
from distil.contract.provider.outcome import Outcome, Served
from distil.contract.provider.platforms import facts_on_route, platform_fault, response_to
from distil.contract.provider.replies import spelled, thinking_tokens
from distil.contract.provider.rules import first_fault, size_fault, too_large
from distil.contract.provider.settings import DEFAULT_SETTINGS, Settings
from distil.contract.provider.signatures import Signatures
from distil.contract.provider.unknowns import assumed_to_accept
from distil.contract.provider.view import view_of
from distil.shapes.replies import billed
from distil.shapes.reply import Reply, Text
from distil.support.memo import Memo
from distil.wire.api import Api
from distil.wire.http import Request, json_response
from distil.wire.routes import Route, deployment_of, likely_route, route_of
from distil.wire.usage import Usage

_MOST_DEPLOYMENTS = 1000


class Provider:
    """It reads no clock and takes no lock: callers bring the time, one at a time."""

    def __init__(self, settings: Settings = DEFAULT_SETTINGS, reader: PromptReader | None = None) -> None:
        self.settings = settings
        self.reader = reader or PromptReader(settings.assumed)
        self._deployments: Memo[str, Deployment] = Memo(_MOST_DEPLOYMENTS)
        self._with_hidden_entries: set[Deployment] = set()
        self._signatures = Signatures(settings)
        self.waived: set[str] = set()
        """The rules that the real provider was seen not to apply to this traffic."""
        host = Host(
            read=self.reader.read_as,
            count_tokens=lambda prompt: view_of(prompt, facts_of(prompt), settings).total,
            seal_fault=self._seal_fault,
            batch_seal_fault=partial(self._seal_fault, in_a_batch=True),
            has_explicit_caches=lambda api, model: facts_for(api, model).explicit_caches,
            unstored_item_status=settings.unstored_item_status,
        )
        self._services = {api: dialect_of(api).service(host) for api in Api}

        self._unscripted = 0

    def serve(
        self,
        request: Request,
        now: float,
        reply: Reply | None = None,
        *,
        hidden: bool = False,
        reported: Callable[[Usage], Usage] | None = None,
    ) -> Served:
        """Answer any request as the provider would. With no `reply`, the model says a few plain words.

        `reported` changes the usage that the answer states, and not the bill.
        """
        route = likely_route(request)
        if len(request.body) > route.body_limit:
            return _refused(route, too_large(route))
        try:
            prompt = self.reader.read(request)
            if prompt is None:
                other = self._side_answer(request, now)
                return _refused(route, other) if isinstance(other, Refusal) else Served(json_response(other))
        except ValueError as error:
            return _refused(route, Refusal(400, "malformed", str(error)))
        if reply is None:
            self._unscripted += 1
            reply = Reply((Text("Done."),), f"unscripted-{self._unscripted}")
        api, dialect = prompt.api, dialect_of(prompt.api)
        if dialect.only_warms_cache(prompt.fields):
            reply = structs.replace(reply, parts=())
        outcome = self.take(request, prompt, now, reply, hidden=hidden)
        if outcome.refusal:
            return Served(outcome.refusal.response(route), prompt, outcome)
        usage = reported(outcome.usage) if reported else outcome.usage
        answer = billed(api, spelled(prompt, reply, self.reader).answer, usage)
        dialect.amend_answer(answer, prompt, thinking_tokens(reply), outcome.dropped)
        return Served(response_to(request, prompt, answer, outcome), prompt, outcome, answer)

    def take(
        self,
        request: Request,
        prompt: Prompt,
        now: float,
        reply: Reply | None = None,
        *,
        hidden: bool = False,
    ) -> Outcome:
        """All of `serve` but the answer. What a `hidden` request writes is unreadable until `reveal`."""
        facts = facts_on_route(request, prompt)
        service = self._services[prompt.api]
        earlier = service.earlier(prompt)
        full = self.reader.continued(prompt, earlier.items) if earlier.items else prompt
        fault = size_fault(request, full, facts, self.settings)
        fault = fault or platform_fault(request, full, facts)
        fault = fault or first_fault(
            request, full, facts, self.settings, whole=earlier.whole, waived=self.waived
        )
        if fault := fault or service.fault(full):
            return Outcome.refused(fault)
        checked = self._signatures.check(full, facts)
        if checked.refusal:
            return Outcome.refused(checked.refusal, bound=checked.bound)
        explicit = service.explicitly_cached(prompt, now)
        if isinstance(explicit, Refusal):
            return Outcome.refused(explicit)
        view = view_of(full, facts, self.settings, checked.dropped)
        total = view.total + explicit
        if total > facts.context_tokens and prompt.fields.get("truncation") != "auto":
            too_long = dialect_of(prompt.api).too_long(total, facts.context_tokens)
            return Outcome.refused(too_long, bound=checked.bound)

        name = deployment_of(request)
        deployment = self._deployments.get(name) or self._deployments.put(name, Deployment())
        use = CACHES[facts.caching](full, view, deployment.entries, now, facts, self.settings)
        written = {view.keys[at]: entry for at, entry in use.kept.items()}
        deployment.keep(written, now, hidden=hidden)
        if hidden:
            self._with_hidden_entries.add(deployment)
        answered = spelled(prompt, reply, self.reader)
        self._signatures.record(checked, answered.items, facts)
        service.record(full, earlier.whole, total, answered.answer, answered.items)

        usage = Usage(total, use.read + explicit, use.written, use.written_long, answered.tokens)
        rates = facts.rates(total)
        if facts.write_price_unsure and self.settings.gemini_write_multiplier != 1:
            rates = rates._replace(input=rates.input * self.settings.gemini_write_multiplier)
        cost = rates.input_cost(usage)
        read_blocks, entries = _as_sent(prompt, full, use)
        return Outcome(
            None,
            usage,
            cost,
            read_blocks,
            entries,
            checked.bound,
            tuple(checked.dropped),
            assumed_to_accept(prompt, reply),
        )

    def believe(self, request: Request, prompt: Prompt) -> set[str]:
        """The real provider accepted this request, so the rules that would refuse it are waived."""
        facts, whole = facts_for(prompt.api, prompt.model), self._services[prompt.api].earlier(prompt).whole
        while (
            fault := first_fault(request, prompt, facts, self.settings, whole=whole, waived=self.waived)
        ) and fault.rule not in self.waived:
            self.waived.add(fault.rule)
        return self.waived

    def know_as(self, prompt: Prompt, reply: Reply | None, received: Json) -> None:
        """A gateway may give a reply and its items ids of its own, and the client then sends those back."""
        if not dialect_of(prompt.api).previous_reply_field:
            return
        answer = spelled(prompt, reply, self.reader).answer
        self._services[prompt.api].rename(answer, received)
        for issued, item in zip(answer.get("output", ()), received.get("output", ()), strict=False):
            if issued.get("id") != item.get("id"):
                self._signatures.reissue(self.reader.history_item(prompt.api, item))

    def whole(self, prompt: Prompt) -> Prompt:
        """With the earlier turns that the provider holds for it, if there are any."""
        items = self._services[prompt.api].earlier(prompt).items
        return self.reader.continued(prompt, items) if items else prompt

    def reveal(self) -> None:
        """The responses to the hidden requests have begun."""
        while self._with_hidden_entries:
            self._with_hidden_entries.pop().reveal()

    def _seal_fault(self, prompt: Prompt, *, in_a_batch: bool = False) -> Refusal | None:
        facts = facts_for(prompt.api, prompt.model)
        return self._signatures.check(prompt, facts, in_a_batch=in_a_batch).refusal

    def _side_answer(self, request: Request, now: float) -> Json | Refusal:
        """For the paths that generate no reply. A body that cannot be read is a ValueError."""
        path = request.path.partition("?")[0]
        for service in self._services.values():
            if (answer := service.answer(request, path, now)) is not None:
                return answer
        if request.method == "GET" and path.endswith("/models"):
            return dialect_of(likely_route(request).api).model_list()
        if request.method == "HEAD" or path == "/api/hello":
            return {}
        if route_of(path):
            return Refusal(405, "method", f"{request.method} is not allowed here: use POST")
        return Refusal(404, "unknown_path", f"Not found: {request.method} {path}")


def _refused(route: Route, refusal: Refusal) -> Served:
    return Served(refusal.response(route), outcome=Outcome.refused(refusal))


def _as_sent(prompt: Prompt, full: Prompt, use: Use) -> tuple[int, Mapping[int, float]]:
    """The blocks read and the entries kept, less those of the turns that the provider itself put in."""
    keys = prompt.keys
    if full is prompt:
        return use.read_blocks, {keys[at]: entry.expires for at, entry in use.kept.items()}
    start = len(keys) - sum(len(item.blocks) for item in prompt.history)
    sent = [*range(start), *range(start + len(full.keys) - len(keys), len(full.keys))]
    entries = {key: use.kept[at].expires for key, at in zip(keys, sent, strict=True) if at in use.kept}
    return sum(at < use.read_blocks for at in sent), entries
