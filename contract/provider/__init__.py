"""A model of how the providers cache, sign, refuse and bill."""

from distil.contract.provider.counting import block_tokens

__all__ = ["block_tokens"]
