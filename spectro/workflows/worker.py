"""One background job in a process of its own: python -m spectro.workflows.worker PROJECT JOB [ARGUMENT...]

It reports in lines of JSON, never writes to the project's database, and ends when its standard input closes.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from spectro.errors import SpectroError
from spectro.startup import start_quickly
from spectro.workflows.jobs import UNASKED


def main(folder: str, job: str, *arguments: str) -> None:
    channel, sys.stdout = sys.stdout, sys.stderr  # What libraries print must not be taken for a report.

    def say(**message: object) -> None:
        print(json.dumps(message), file=channel, flush=True)

    from spectro.store.store import Store
    from spectro.workflows.embedding import EmbeddingCache

    try:
        store = Store(Path(folder))
        if job == "embed":
            from spectro.workflows.embedding_run import EmbeddingRun

            EmbeddingRun(
                EmbeddingCache(store), lambda done, total: say(share=done / total, clips=done), early=True
            ).run()
            return
        from spectro.workflows import comparison, review, training

        if job == "train":
            training.train_round(
                review.Review(store),
                arguments[0],
                EmbeddingCache(store).ensure,
                lambda share, loss: say(share=share, loss=loss),
            )
        else:
            found = comparison.compare(
                review.Review(store), arguments, folds=5, progress=lambda share: say(share=share)
            )
            say(result={name: estimate.model_dump() for name, estimate in found.items()})
    except (SpectroError, OSError) as error:
        say(error=str(error), cause=type(error).__name__)


def _give_way(*, unasked: bool) -> None:
    """Work that nobody waits for takes only idle time. Any other must get on, however busy the computer is."""
    if hasattr(os, "nice"):
        os.nice(15 if unasked else 3)
    if unasked and hasattr(os, "SCHED_IDLE"):  # A process that is merely nice ends its turn before a key is handled.
        with suppress(OSError):  # Some sandboxes refuse it.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    start_quickly()
    _give_way(unasked=UNASKED in sys.argv[4:])
    threading.Thread(target=_end_with_parent, daemon=True).start()
    main(*sys.argv[1:])
