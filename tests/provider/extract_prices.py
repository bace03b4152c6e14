"""Writes distil/wire/prices.json from genai-prices: `python -m tests.provider.extract_prices`."""

import json
import re
from importlib.metadata import version
from typing import get_args

from distil.wire.api import Api
from distil.wire.prices import EXTRACT, looked_up

APIS = {"anthropic": Api.ANTHROPIC, "openai": Api.CHAT, "google": Api.GEMINI}
_CURRENT = re.compile(r"claude-(?!\d|v|inst)|gpt-(4o|4\.1|[5-9])|o[34]|gemini-(2\.5|[3-9])")


def tiers_of(name):
    vendor, _, model = name.partition("/")
    prices = looked_up(APIS[vendor], model)
    return [[start, *rates] for start, rates in prices.tiers] if prices.model == model else None


def names():
    from anthropic.types import Model
    from genai_prices.data import providers

    dated = [f"anthropic/{name}" for each in get_args(Model) for name in get_args(each)]
    listed = [f"{each.id}/{model.id}" for each in providers if each.id in APIS for model in each.models]
    listed.append("google/gemini-3.1-pro-preview-customtools")  # What Gemini CLI asks for.
    return sorted(name for name in {*dated, *listed} if _CURRENT.match(name.partition("/")[2]))


if __name__ == "__main__":
    rows = {"genai-prices": version("genai-prices")} | {name: tiers_of(name) for name in names()}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in rows.items() if value)
    EXTRACT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
