"""Timing and weighing what the benchmarks run."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

COMMAND = str(Path(sys.executable).with_name("spectro"))


@dataclass
class Cost:
    seconds: float = 0.0
    peak_bytes: int = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e9:.2f} GB"


@contextmanager
def cost_of(pid: int | None = None) -> Iterator[Cost]:
    """The block's time, and the peak memory of a process with its children. Without `pid`, of this one alone."""
    cost, process, done = Cost(), psutil.Process(pid), threading.Event()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):
                parts = [process, *(process.children(recursive=True) if pid else ())]
                cost.peak_bytes = max(cost.peak_bytes, sum(part.memory_info().rss for part in parts))
            if done.wait(0.1):
                return

    (watcher := threading.Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()
        watcher.join()


def run(*command: object, times: int = 1) -> Cost:
    """In a new process. Of several runs, the one in the middle."""
    costs = []
    for _ in range(times):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        with cost_of(process.pid) as cost:
            errors = process.communicate()[1]
        if process.returncode:
            raise RuntimeError(errors)
        costs.append(Cost(time.perf_counter() - start, cost.peak_bytes))
    return sorted(costs, key=lambda cost: cost.seconds)[times // 2]


def spread(times_ms: list[float]) -> str:
    median, high = np.quantile(times_ms, [0.5, 0.95])
    return f"median {median:.0f} ms, p95 {high:.0f} ms, longest {max(times_ms):.0f} ms, of {len(times_ms):,}"


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
