"""Who has been handed which clips, so that two reviewers do not get the same one."""

import math
import threading
import time
from collections.abc import Iterable

_LEASE_S = 60.0


class Leases:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, tuple[float, frozenset[int]]] = {}
        self._searched_at: dict[str, float] = {}

    def note_search(self, holder: str, searches: bool) -> None:
        with self._lock:
            self._searched_at[holder] = time.monotonic() if searches else -math.inf

    def anyone_searches(self) -> bool:
        with self._lock:
            return max(self._searched_at.values(), default=-math.inf) > time.monotonic() - _LEASE_S

    def hold(self, holder: str, rows: Iterable[int], *, active: bool) -> None:
        """Replace a holder's clips. Only an `active` holder's time starts afresh, so an idle tab blocks nobody."""
        with self._lock:
            since = time.monotonic() if active or holder not in self._held else self._held[holder][0]
            self._held[holder] = since, frozenset(rows)

    def of_others(self, holder: str) -> set[int]:
        with self._lock:
            oldest = time.monotonic() - _LEASE_S
            return {
                row for other, (since, rows) in self._held.items() if other != holder and since > oldest for row in rows
            }
