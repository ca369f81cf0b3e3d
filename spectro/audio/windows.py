"""The one window cutter."""

import math


def window_starts(length: float, size: float, hop: float) -> list[float]:
    """Starts of windows that cover `length`, in any one unit. The last is moved back to end at the end.

    A length under one window gives a single start, 0.
    """
    last = max(length - size, 0)
    return [index * hop for index in range(math.ceil(last / hop - 1e-6))] + [last]
