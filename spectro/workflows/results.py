"""The table of labels, and the forms that it is exported in."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spectro.active.learner import BROKEN
from spectro.corpus.columns import ANSWER_OF
from spectro.corpus.export import export_table
from spectro.errors import ProjectError
from spectro.workflows import team
from spectro.workflows.certificate import Certificate, certificate_of, percent
from spectro.workflows.labels import EXCLUDED, NONE, UNSURE
from spectro.workflows.review import Review

if TYPE_CHECKING:
    import pandas as pd


def certificate(review: Review) -> Certificate | None:
    with review.store.reading() as ledger:
        if not ledger.passed:
            return None
        labels = review.labels()
        return certificate_of(ledger, labels, review.ranking(labels).delivered(labels))


def label_table(review: Review, *, reviewers: bool = False) -> "pd.DataFrame":
    """With `reviewers`, it has a column for each one's own answers."""
    import pandas as pd

    store, labels = review.store, review.labels()
    ranking = review.ranking(labels)
    lost = labels.uncovered | (~review.readable & (labels.given == NONE) & (labels.frozen == NONE))
    delivered = np.where(lost, NONE, ranking.delivered(labels))
    statuses = {
        "broken": delivered == BROKEN,
        "unsure": delivered == UNSURE,
        "excluded": delivered == EXCLUDED,
        "unreadable": lost,
    }
    source = np.select([delivered < 0, (labels.human >= 0) | labels.confirmed, labels.imported >= 0], [0, 1, 2], 3)
    scored = ranking.scored & (delivered != EXCLUDED)

    def texts(names: list[str], numbers: np.ndarray) -> object:
        return pd.array(np.array([*names, None], object)[np.maximum(numbers, NONE)], "str")

    columns = {
        "status": np.select(list(statuses.values()), list(statuses), "ok"),
        "label": texts(labels.names, delivered),
        "label_source": texts(["human", "imported", "model"], source - 1),
        "predicted": texts(labels.names, np.where(scored, ranking.predicted, NONE)),
        "confidence": np.where(scored, ranking.confidence, np.nan).astype(float).round(4),
    }
    if labels.outcomes.combinations:
        listed = [json.dumps(labels.names_of(label), ensure_ascii=False) for label in range(len(labels.outcomes))]
        columns["label_list"] = texts(listed, delivered)
    if reviewers:
        said = team.opinions(store)
        for name in dict.fromkeys(name for own in said.values() for name in own):
            heard = {clip: own[name] for clip, own in said.items() if name in own}
            columns[ANSWER_OF + name] = texts(list(heard.values()), _places(store.rows.of(heard), len(delivered)))
    clips = pd.DataFrame(
        {name: store.clips.column(name.removeprefix("clip_")) for name in ("clip_id", "file", "start_s", "duration_s")}
        | {name: store.clips.column(name, field=True) for name in store.settings.fields}
    )
    playable = clips.index[~clips.clip_id.isin(store.unplayable.column("id"))]
    return clips.join(pd.DataFrame(columns, index=playable)).fillna({"status": "unreadable"})


def _places(rows: np.ndarray, clips: int) -> np.ndarray:
    """For each clip, its place in `rows`."""
    places = np.full(clips, NONE)
    places[rows] = np.arange(len(rows))
    return places


def export(review: Review, path: Path, format: str | None, *, reviewers: bool) -> None:
    """Each row says what may be claimed of the labels."""
    store = review.store
    with store.reading():  # No answer may come between the labels and the claim about them.
        table, certified = label_table(review, reviewers=reviewers), certificate(review)
    if format == "folders":
        from spectro.corpus.class_folders import write_class_folders

        store.require_audio()
        spans = {clip.id: span for clip, span in store.with_spans(store.playable)}
        write_class_folders(table, spans, path, channel=store.settings.channel)
        return
    claim = certified and f"at most {percent(certified.max_error)} wrong ({certified.confidence:.0%} confidence)"
    if certified and any(certified.judges):
        claim = f"{claim}, as judged by {certified.judged_by}"
    lengths_s = {recording.file: recording.duration_s for recording in store.recordings.all()}
    export_table(table.assign(certificate=claim or "not certified"), path, format=format, lengths_s=lengths_s)


def summary(review: Review) -> tuple[dict[str, str], str]:
    """How many labels came from where, and what may be claimed of them."""
    table, certified = label_table(review), certificate(review)
    sources = table.label_source.value_counts()
    counts = {
        "Clips": len(table),
        "Labelled by ear": sources.get("human", 0),
        "From the source": sources.get("imported", 0),
        "Labelled by the model": sources.get("model", 0),
        "Without a label": table.label.isna().sum(),
    }
    warning = "Not certified: no audit has put a bound on the wrong labels. Exported tables say so."
    return {name: f"{count:,}" for name, count in counts.items()}, certified.claim if certified else warning


def verify_recordings(review: Review) -> None:
    """Give up the clips of recordings that were changed or removed since indexing, unless all of them are away."""
    store = review.store
    lost = {found.file for found in store.recordings.all() if not found.problem and not store.is_unchanged(found)}
    if lost and (gone := np.array([file in lost for file in store.playable.column("file")])).any():
        with suppress(ProjectError):
            store.require_audio()
            review.readable = review.readable & ~gone


def problems(review: Review) -> list[tuple[str, str]]:
    """The file and the cause for each clip that cannot be read."""
    store, lost = review.store, np.flatnonzero(~review.readable)
    later = [(store.playable[row].file, "it has been moved, changed or damaged since") for row in lost]
    return [(clip.file, clip.problem) for clip in store.unplayable if clip.problem] + later


def flag_table(review: Review) -> "pd.DataFrame":
    import pandas as pd

    names = {"clip_id": list(review.store.rows), "file": review.store.playable.column("file")}
    table = pd.DataFrame(names | dict(review.checks.flags))
    return table[table[list(review.checks.flags)].any(axis=1)].reset_index(drop=True)
