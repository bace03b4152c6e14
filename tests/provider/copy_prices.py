"""Copies genai-prices' data into `distil/wire/price_lists/`. `make prices` runs this."""

import re
from datetime import UTC, datetime

import msgspec
from genai_prices import types
from genai_prices.data import providers

from distil.wire.prices import PRICE_LISTS, Listing, Rates

PRICED_ON = datetime(2027, 1, 2, tzinfo=UTC)
"""Prices are dated, and a bill must not depend on the day of the run."""
SELLERS = {
    each.id: each for each in providers if each.id in ("anthropic", "openai", "google", "aws", "openrouter")
}


def price_list(seller):
    asked = (seller, *(SELLERS[seller].fallback_model_providers or ()))
    listings = (_listing(model, seller) for each in asked for model in SELLERS[each].models)
    return msgspec.json.Encoder().encode_lines(listings)


def _listing(model, seller):
    usual, fast = (
        tiers_of(model.get_prices(PRICED_ON, context), seller) for context in (None, {"speed": "fast"})
    )
    clauses = _alternatives(model.match)
    fragments = [fragment for each in clauses if (fragment := _fragment(each))]
    patterns = [_pattern(each) for each in clauses if not _fragment(each)]
    return Listing(fragments, patterns, usual, () if fast == usual else fast)


def _alternatives(clause):
    if isinstance(clause, types.ClauseOr):
        return [inner for each in clause.or_ for inner in _alternatives(each)]
    return [clause]


def _fragment(clause):
    match clause:
        case types.ClauseEquals(text):
            return f"^{text.lower()}$"
        case types.ClauseStartsWith(text):
            return f"^{text.lower()}"
        case types.ClauseEndsWith(text):
            return f"{text.lower()}$"
        case types.ClauseContains(text):
            return text.lower()
    return None


def _pattern(clause):
    match clause:
        case types.ClauseRegex(pattern):
            return pattern
        case types.ClauseOr(clauses):
            return "|".join(map(_pattern, clauses))
        case types.ClauseAnd(clauses):
            return "^" + "".join(f"(?=.*(?:{_pattern(each)}))" for each in clauses)
    return re.escape(_fragment(clause)).replace(r"\^", "^").replace(r"\$", "$")


def tiers_of(listed, seller):
    if not listed.input_mtok:
        return ()
    starts = [0, *(tier.start for tier in getattr(listed.input_mtok, "tiers", ()))]
    return tuple((start, _rates(listed, start, seller)) for start in starts)


def _rates(listed, start, seller):
    def rate(name, otherwise):
        price = getattr(listed, f"{name}_mtok")
        if price is None:
            return otherwise
        reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(price, "base", price))

    plain = rate("input", 0.0)
    write = rate("cache_write", plain)
    # genai-prices has no rate for OpenAI's 12-hour writes, which cost twice its 30-minute ones.
    write_long = rate("cache_write_1h", 2 * write if seller == "openai" else 2 * plain)
    return Rates(plain, rate("cache_read", plain), write, write_long, rate("output", 0.0))


if __name__ == "__main__":
    for name in SELLERS:
        (PRICE_LISTS / f"{name}.jsonl").write_bytes(price_list(name))
