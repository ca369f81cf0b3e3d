"""The grid and the map."""

import numpy as np

from spectro.arrays import Floats
from spectro.errors import ProjectError
from spectro.store.events import GridJudged, Undone
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import answers, queue
from spectro.workflows.review import Clip, Review

_MAP_LANDMARKS = 2000
_MAP_NEIGHBOURS = 3


def refuse_in_audit(ledger: Ledger) -> None:
    if ledger.audit:
        raise ProjectError("An audit is running, and it is blind. Finish or stop it first.")


def candidates(review: Review, *, like: str | None, seek: str | None, count: int) -> list[Clip]:
    """The clips most like an example or a class, among those that nobody has judged for it."""
    with review.store.reading() as ledger:
        refuse_in_audit(ledger)
        labels = review.labels()
        likeness = review.likeness(labels, like=like, seek=seek)
        among = labels.open & review.readable & ~labels.confirmed & np.isfinite(likeness)
        if seek:
            among[labels.rejected.get(labels.class_names.index(seek), [])] = False
        return [review.clip(ledger, row, "alike") for row in queue.best(-likeness, among, count)]


def judge(
    store: Store, label: str, *, confirmed: list[str], rejected: list[str], reviewer: str, event_id: str
) -> GridJudged:
    """Labels confirmed at a glance are not taken as right: an audit draws from them too."""
    [chosen] = answers.class_ids(store, label)
    event = GridJudged(id=event_id, reviewer=reviewer, class_id=chosen, confirmed=confirmed, rejected=rejected)
    answers.record(store, event)
    return event


def undo_grid(store: Store, reviewer: str) -> Undone:
    with store.writing() as ledger:
        if not (own := [grid.id for grid in ledger.grids.values() if grid.reviewer == reviewer]):
            raise ProjectError("There is no screenful to take back.")
        answers.record(store, event := Undone(target=own[-1], reviewer=reviewer))
    return event


def layout(views: Floats) -> Floats:
    """(clips, 2) from 0 to 1, for clips in random order: t-SNE of the first, and the others among their nearest."""
    from sklearn.manifold import TSNE

    flat, sample = views.reshape(len(views), -1), np.arange(min(len(views), _MAP_LANDMARKS))
    if len(sample) < 5:
        return np.random.default_rng(0).random((len(sample), 2))
    distances = np.sqrt(np.maximum(2 * views.shape[1] - 2 * flat[sample] @ flat[sample].T, 0))
    mapper = TSNE(
        perplexity=min(30, len(sample) / 4), max_iter=500, metric="precomputed", init="random", random_state=0
    )
    anchors, points = mapper.fit_transform(distances), np.zeros((len(flat), 2), np.float32)
    for start in range(0, len(flat) if len(flat) > len(sample) else 0, 1024):
        nearest = np.argsort(-flat[start : start + 1024] @ flat[sample].T, axis=1)[:, :_MAP_NEIGHBOURS]
        points[start : start + 1024] = np.array([0.7, 0.2, 0.1]) @ anchors[nearest]
    points[sample] = anchors
    return (points - points.min(0)) / np.ptp(points, axis=0).clip(1e-9)
