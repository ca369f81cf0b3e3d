"""Embeddings to the features that the fast learner compares."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse

from spectro.arrays import Floats, Ints

LANDMARKS = 3072
"""A space is fitted on at most this many clips."""

_VIEW_SIZE = 160
_CONDITIONS = 2
_NEIGHBOURS = 10
_SMOOTHING_STEPS = 6
_SMOOTHED_FAMILIES = ("texture", "content")


@dataclass(frozen=True)
class Features:
    views: Floats
    """(clips, views, size), each view of length 1."""
    oddness: Floats
    """(clips,): the log of the distance from the corpus's centre."""


Space = dict[str, Floats]
"""Plain arrays, so that it can be saved with a model. Keys are `<view or family>:<what>`."""


def fit_space(landmarks: Mapping[str, Floats]) -> Space:
    """Standardise each view's parts, weigh them equally, and keep their main directions.

    Beside the encoders' views there is one for each smoothed family, in which a clip is the mean of its
    neighbourhood. Where classes form clusters those let a few labels go far; elsewhere they get no weight.
    """
    random, space, projected = np.random.default_rng(0), Space(), {}
    for view, parts in _by_view(landmarks).items():
        values = np.concatenate(parts, axis=1, dtype=np.float32)
        spreads = [part.std(0, dtype=np.float32) for part in parts]
        space[f"{view}:mean"] = values.mean(0)
        space[f"{view}:scale"] = np.concatenate([1 / (s + 0.05 * s.mean() + 1e-6) / len(s) ** 0.5 for s in spreads])
        standard = _standardised(space, view, parts)
        space[f"{view}:basis"] = basis = _main_directions(_unit(standard), random)
        projected[view] = _unit(standard @ basis)
    texture = _family(projected, "texture")
    basis = _main_directions(texture, random)
    space["conditions:basis"] = basis @ np.linalg.svd(texture @ basis, full_matrices=False)[2][:_CONDITIONS].T
    conditions = texture @ space["conditions:basis"]
    for view in projected:
        if not view.startswith("texture"):
            space[f"{view}:conditions"] = np.linalg.lstsq(conditions, projected[view], rcond=1e-4)[0]
    projected = _without_conditions(space, projected)
    for family in _SMOOTHED_FAMILIES:
        joined = _family(projected, family)
        space[f"{family}:basis"] = basis = _main_directions(joined, random)
        space[f"{family}:places"] = places = _unit(joined @ basis)
        space[f"{family}:smoothed"] = _smooth(places)
    return space


def features_in(space: Space, embeddings: Mapping[str, Floats], *, smoothed: bool = True) -> Features:
    """A model for new recordings does without the `smoothed` views, in which they would only copy one neighbour."""
    projected, distances = {}, []
    for view, parts in _by_view(embeddings).items():
        standard = _standardised(space, view, parts)
        projected[view] = _unit(standard @ space[f"{view}:basis"])
        if view.startswith(_SMOOTHED_FAMILIES):
            distances.append(np.log(np.linalg.norm(standard, axis=1) + 1e-6))
    projected = _without_conditions(space, projected)
    views = list(projected.values())
    for family in _SMOOTHED_FAMILIES if smoothed else ():
        nearest = (_family(projected, family) @ space[f"{family}:basis"] @ space[f"{family}:places"].T).argmax(1)
        views.append(space[f"{family}:smoothed"][nearest])
    return Features(np.stack(views, axis=1), np.mean(distances, axis=0))


def _without_conditions(space: Space, projected: dict[str, Floats]) -> dict[str, Floats]:
    """The main directions of texture are mostly the voice, the room and the device. The other views are rid of them.

    That lets a label carry over to another speaker. Where those directions are the class, texture still has them.
    """
    conditions = _family(projected, "texture") @ space["conditions:basis"]
    return {
        view: values if view.startswith("texture") else _unit(values - conditions @ space[f"{view}:conditions"])
        for view, values in projected.items()
    }


def _by_view(embeddings: Mapping[str, Floats]) -> dict[str, list[Floats]]:
    grouped = defaultdict(list)
    for name in sorted(embeddings):
        if view := name.rpartition("/")[0]:
            grouped[view].append(embeddings[name])
    return grouped


def _standardised(space: Space, view: str, parts: list[Floats]) -> Floats:
    return (np.concatenate(parts, axis=1, dtype=np.float32) - space[f"{view}:mean"]) * space[f"{view}:scale"]


def _family(projected: Mapping[str, Floats], family: str) -> Floats:
    return np.concatenate([values for name, values in projected.items() if name.startswith(family)], axis=1)


def _smooth(places: Floats) -> Floats:
    """A few steps of a random walk on the nearest-neighbour graph, which favours mutual neighbours."""
    count = len(places)
    kept = min(_NEIGHBOURS + 1, count)
    blocks = (-places[start : start + 256] @ places.T for start in range(0, count, 256))
    nearest: Ints = np.concatenate([np.argpartition(block, kept - 1, axis=1)[:, :kept].copy() for block in blocks])
    starts = np.arange(count + 1) * nearest.shape[1]
    edges = scipy.sparse.csr_array((np.ones(nearest.size, np.float32), nearest.ravel(), starts), shape=(count, count))
    graph = edges * edges.T + edges.maximum(edges.T) / 4
    for _ in range(_SMOOTHING_STEPS):
        places = graph @ places / graph.sum(1)[:, None]
    return _unit(places)


def _main_directions(values: Floats, random: np.random.Generator) -> Floats:
    """An orthonormal (size, _VIEW_SIZE) basis by subspace iteration, with zero columns where `size` is smaller."""
    basis = random.standard_normal((values.shape[1], min(_VIEW_SIZE, values.shape[1])), dtype=np.float32)
    for _ in range(2):  # LU keeps the same columns apart as QR would, in a fraction of the time.
        basis = scipy.linalg.lu(values.T @ (values @ basis), permute_l=True, check_finite=False)[0]
    basis = scipy.linalg.qr(values.T @ (values @ basis), mode="economic", check_finite=False)[0]
    return np.pad(basis, ((0, 0), (0, _VIEW_SIZE - basis.shape[1])))


def _unit(values: Floats) -> Floats:
    return values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-9)
