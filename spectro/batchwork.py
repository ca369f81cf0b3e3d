"""The same work on each of many batches: here, or on a Ray cluster."""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from spectro.errors import SpectroError

Batch = TypeVar("Batch")
Result = TypeVar("Result")
_MOST_LANES = 4
"""More would mostly wait for Python's lock."""


@dataclass(frozen=True)
class Work(Generic[Batch, Result]):
    here: Callable[[Batch], Result]
    elsewhere: Callable[[], Callable[[], Callable[[Batch], Result]]]
    """Gives what can be pickled, and makes the same function as `here` on another machine."""


def run_batches(work: Work[Batch, Result], batches: Iterable[Batch], *, ray: str | None = None) -> Iterator[Result]:
    """The results in the order of the batches. `ray` is a cluster's address."""
    return _on_ray(work.elsewhere(), list(batches), ray) if ray else _in_lanes(work.here, iter(batches))


def _in_lanes(work: Callable[[Batch], Result], batches: Iterator[Batch]) -> Iterator[Result]:
    """Small networks keep the cores busier with a batch on each than with all of them on one batch."""
    import threadpoolctl
    import torch

    yield from map(work, islice(batches, 1))  # Alone, since it loads what is loaded on first use.
    threads = torch.get_num_threads()
    lanes = min(threads, _MOST_LANES)
    with (
        threadpoolctl.threadpool_limits(
            1, "blas"
        ),  # Between NumPy's calls, its other threads spin on the lanes' cores.
        ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(threads // lanes,)) as pool,
    ):
        pending: deque[Future[Result]] = deque()
        try:
            for batch in batches:
                pending.append(pool.submit(work, batch))
                if len(pending) > lanes:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)


class _Actor:
    def __init__(self, shared: list[Any]) -> None:
        import ray

        self._work = ray.get(shared[0])()

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            result: object = self._work(pickle.loads(row["batch"]))
        except SpectroError as error:
            result = error
        return {"result": pickle.dumps(result)}


def _on_ray(make: Callable[[], Callable[[Batch], Result]], batches: list[Batch], address: str) -> Iterator[Result]:
    """Ray starts a worker that dies again, and gives its batch to another."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray.data
    except ImportError as error:
        raise SpectroError('Ray is not installed. Install it with: pip install "ray[data]"') from error
    if not batches:
        return
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    try:
        if not ray.is_initialized():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise SpectroError(f"No Ray cluster answers at {address}. Start one with `ray start --head`.") from error
    resources = ray.cluster_resources()
    workers = min(int(resources.get("GPU") or resources.get("CPU", 1)), len(batches))
    rows = ray.data.from_items([{"batch": pickle.dumps(batch)} for batch in batches], override_num_blocks=len(batches))
    rows.context.execution_options.preserve_order = True
    rows.context.enable_progress_bars = False
    done = rows.map(
        _Actor,
        fn_constructor_args=([ray.put(make)],),
        compute=ray.data.ActorPoolStrategy(size=max(workers, 1)),
        num_cpus=1,
        num_gpus=int("GPU" in resources),
    )
    for row in done.iter_rows():
        if isinstance(result := pickle.loads(row["result"]), SpectroError):
            raise result
        yield result
