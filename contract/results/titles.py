"""The ids and names of the clauses that a client can break with no target behind it.

They stand here, and not in their clauses' modules, so that an audit of a client runs without the judge.
"""

from typing import NamedTuple


class Title(NamedTuple):
    id: str
    name: str

    def __str__(self) -> str:
        return f"({self.id}) {self.name}"


PREFIX_STABILITY = Title("a", "prefix stability")
NOT_GUARANTEED = Title("d", "not guaranteed")
HEAD_STABILITY = Title("j", "head stability")
CACHE_REACH = Title("s", "cache reach")
OF_A_CLIENT = {each.id: each for each in (PREFIX_STABILITY, NOT_GUARANTEED, HEAD_STABILITY, CACHE_REACH)}
