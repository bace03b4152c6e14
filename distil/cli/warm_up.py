"""Tunes the whole process for a long run, which a command may do and a library may not."""

import gc

from distil.contract.provider.facts import facts_for
from distil.shapes.models import MODELS
from distil.wire import tokens


def warm_up() -> None:
    """Load the vocabulary and the prices once, before workers fork, and keep the collector off them."""
    tokens.count("warm")
    for model in MODELS.values():
        facts_for(model.family.apis[0], model.name).rates()
    gc.freeze()
    gc.set_threshold(250_000)
