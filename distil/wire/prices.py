"""List prices per token.

They come from genai-prices, which takes longer to import than most audits take to run. `make prices` copies
what is needed of its data into `price_lists/`, so a bill also depends on no version but distil's own.
"""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from distil.wire.api import Api
from distil.wire.apis import spelling_of
from distil.wire.model_names import own_name, vendor_of
from distil.wire.usage import Usage

PRICE_LISTS = Path(__file__).with_name("price_lists")
"""A file for each seller, with a `Listing` on each line. The first that matches a name counts."""

_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)(?![^-:])")
_STAND_IN = {
    "anthropic": "claude-opus-5-6",
    "openai": "gpt-6.2-sol",
    "google": "gemini-4-argon",
    "amazon": "claude-sonnet-4-6",
}
_PRICED_ALIKE = {"claude-mythos-5": "claude-fable-5", "claude-mythos-5-1": "claude-fable-5-1"}
"""Models that genai-prices lacks, and that Anthropic's pricing page lists beside another."""


class Rates(NamedTuple):
    """US dollars per token."""

    input: float
    read: float
    write: float
    write_long: float
    output: float

    def miss(self, usage: Usage) -> float:
        """What a request with this usage paid for each token that it did not read from the cache."""
        return self.write_long if usage.written_long else self.write if usage.written else self.input

    def premium(self, usage: Usage) -> float:
        """How much more that is than reading the token."""
        return self.miss(usage) - self.read

    def input_cost(self, usage: Usage) -> float:
        prompt, read = usage.prompt or 0, usage.read or 0
        written, written_long = usage.written or 0, usage.written_long or 0
        return (
            (prompt - read - written) * self.input
            + read * self.read
            + (written - written_long) * self.write
            + written_long * self.write_long
        )


Tiers = tuple[tuple[int, Rates], ...]
"""The rates for all of a request that has more than so many input tokens, in rising order."""


class Listing(msgspec.Struct, array_like=True):
    """One model in a seller's list. Its rates are for a million tokens, and it has none if it is free."""

    fragments: list[str]
    """It matches a name that holds one of these. `^` and `$` stand for the name's start and end."""
    patterns: list[str]
    """It also matches a name in which one of these regular expressions is found."""
    tiers: Tiers
    fast_tiers: Tiers
    """Empty where it has no fast mode."""

    def matches(self, name: str) -> bool:
        return any(map(f"^{name}$".__contains__, self.fragments)) or any(
            re.search(pattern, name) for pattern in self.patterns
        )


class Prices(NamedTuple):
    model: str
    """Whose prices these are: a current model of the same vendor, where the one asked for has none."""
    tiers: Tiers

    def rates(self, prompt_tokens: int = 0) -> Rates:
        at = len(self.tiers) - 1
        while at and prompt_tokens <= self.tiers[at][0]:
            at -= 1
        return self.tiers[at][1]


@lru_cache(maxsize=1024)
def prices_for(api: Api, model: str, fast: bool = False) -> Prices:
    """The maker's list price, whatever the route. `fast` is Anthropic's fast mode."""
    maker = vendor_of(model)
    vendor, name = maker or spelling_of(api).VENDOR, own_name(model)
    fast = fast or (maker == "anthropic" and name.endswith("-fast"))
    name = name.removesuffix("-fast") if fast else name
    name = _PRICED_ALIKE.get(name.replace(".", "-"), name)
    # The other makers' models have only the price of the platform whose spelling the name has.
    seller = "aws" if vendor == "amazon" else vendor
    sources = [(seller, name), ("aws", model.rpartition("/")[2]), ("openrouter", model)]
    if tiers := next(filter(None, (listed_tiers(*source, fast) for source in sources)), None):
        return Prices(model, tiers)
    return prices_for(api, _STAND_IN[vendor], fast)


def rates_for(api: Api, model: str, usage: Usage) -> Rates:
    """Those at which a reply that reported `usage` was billed."""
    return prices_for(api, model, usage.fast).rates(usage.prompt or 0)


def listed_tiers(seller: str, name: str, fast: bool) -> Tiers:
    """Empty where the seller has no price for it."""
    spellings = (name.lower(), _COMPACT_DATE.sub(r"-\1-\2-\3", name.lower()))
    matches = (each for spelling in spellings for each in _price_list(seller) if each.matches(spelling))
    if not (found := next(matches, None)):
        return ()
    tiers = (fast and found.fast_tiers) or found.tiers
    return tuple((start, Rates(*(rate / 1e6 for rate in rates))) for start, rates in tiers)


@cache
def _price_list(seller: str) -> list[Listing]:
    return msgspec.json.Decoder(Listing).decode_lines((PRICE_LISTS / f"{seller}.jsonl").read_bytes())
