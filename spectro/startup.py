"""For spectro's own processes, and never for a program that imports it."""

import atexit
import gc


def start_quickly() -> None:
    """Importing torch or SciPy makes a great many lasting objects, among which it is no use to look for garbage."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
