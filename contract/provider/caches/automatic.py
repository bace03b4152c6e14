"""Earlier OpenAI models and Gemini: the longest prefix seen lately is read, and writing is free."""

from bisect import bisect_left

from distil.contract.prompt.model import Prompt
from distil.contract.provider.caches.entries import Entries, Entry, Use
from distil.contract.provider.facts import Facts
from distil.contract.provider.settings import Settings
from distil.contract.provider.view import View
from distil.wire.api import Api


def use(prompt: Prompt, view: View, held: Entries, now: float, facts: Facts, settings: Settings) -> Use:
    long_enough = range(bisect_left(view.tokens, facts.minimum_tokens), len(view.tokens))
    hit = next((at for at in reversed(long_enough) if held.live(view.keys[at], now)), -1)
    read = view.tokens[hit] // facts.step_tokens * facts.step_tokens if hit >= 0 else 0
    seconds = _lifetime(prompt, facts, settings)
    kept = dict.fromkeys(long_enough if seconds else (), Entry(now + seconds, seconds))
    return Use(hit + 1 if read else 0, read, None, None, kept)


def _lifetime(prompt: Prompt, facts: Facts, settings: Settings) -> float:
    if prompt.api is Api.GEMINI:
        control = prompt.fields.get("cacheControl")
        return 0 if isinstance(control, dict) and control.get("mode") == "OFF" else settings.gemini_seconds
    extended = facts.long_retention or prompt.fields.get("prompt_cache_retention") == "24h"
    return settings.openai_extended_seconds if extended else settings.openai_memory_seconds
