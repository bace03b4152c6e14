"""The one bounded cache."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from threading import RLock
from typing import Generic, TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class Memo(Generic[_K, _V]):
    """Forgets what was used least lately once the entries' sizes add up to more than `budget`.

    The newest entry is always kept. `on_evict` is told of each entry that had to make room.
    Threads may share one.
    """

    __slots__ = ("_budget", "_lock", "_on_evict", "_sizes", "_used", "_values", "peek")

    def __init__(self, budget: int, on_evict: Callable[[_K, _V], object] | None = None) -> None:
        self._budget, self._used, self._on_evict = budget, 0, on_evict
        self._values: OrderedDict[_K, _V] = OrderedDict()
        self._sizes: dict[_K, int] = {}
        self._lock = RLock()
        self.peek: Callable[[_K], _V | None] = self._values.get
        """Like `get`, at the speed of a dict, but it does not count as a use."""

    def get(self, key: _K) -> _V | None:
        if (value := self._values.get(key)) is not None:
            try:
                self._values.move_to_end(key)
            except KeyError:  # Another thread has just evicted it.
                return None
        return value

    def touch(self, keys: Iterable[_K]) -> None:
        """Counts a use of each of `keys` that is held, far quicker than a `get` of each."""
        with self._lock:
            deque(map(self._values.move_to_end, filter(self._sizes.__contains__, keys)), maxlen=0)

    def put(self, key: _K, value: _V, size: int = 1) -> _V:
        with self._lock:
            if key in self._sizes:
                self.discard(key)
            self._values[key], self._sizes[key] = value, size
            self._used += size
            while self._used > self._budget and len(self._values) > 1:
                oldest, evicted = self._values.popitem(last=False)
                self._used -= self._sizes.pop(oldest)
                if self._on_evict:
                    self._on_evict(oldest, evicted)
        return value

    def grow(self, by: int, most: int) -> None:
        """Raises the budget, if more than half of it is in use."""
        if 2 * self._used > self._budget:
            self._budget = min(self._budget + by, most)

    def discard(self, key: _K) -> None:
        with self._lock:
            self._values.pop(key, None)
            self._used -= self._sizes.pop(key, 0)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._sizes.clear()
            self._used = 0
