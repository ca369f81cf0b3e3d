"""The table of labels."""

from typing import TYPE_CHECKING

import numpy as np

from spectro.active.learner import BROKEN
from spectro.workflows.certificate import Certificate, certificate_of, percent
from spectro.workflows.labels import NONE, UNSURE
from spectro.workflows.review import Review

if TYPE_CHECKING:
    import pandas as pd

NOT_CERTIFIED = "not certified"


def certificate(review: Review) -> Certificate | None:
    with review.store.reading() as ledger:
        labels = review.labels()
        return certificate_of(ledger, review.ranking(labels).delivered(labels))


def stamp(certified: Certificate | None) -> str:
    """The certificate in a few words, for each row of an export."""
    if certified is None:
        return NOT_CERTIFIED
    return f"at most {percent(certified.max_error)} wrong ({certified.confidence:.0%} confidence)"


def label_table(review: Review) -> "pd.DataFrame":
    import pandas as pd

    store, labels = review.store, review.labels()
    ranking = review.ranking(labels)
    delivered = ranking.delivered(labels)
    lost = labels.uncovered | (~review.readable & (labels.given == NONE) & (labels.frozen == NONE))
    delivered[lost] = NONE
    names = np.array([*labels.class_names, None], object)
    source = np.select([delivered < 0, labels.human >= 0, labels.imported >= 0], [None, "human", "imported"], "model")  # type: ignore[arg-type, list-item]
    results = pd.DataFrame(
        {
            "status": np.select(
                [delivered == BROKEN, delivered == UNSURE, lost], ["broken", "unsure", "unreadable"], "ok"
            ),
            "label": pd.array(names[np.maximum(delivered, -1)], "str"),
            "label_source": pd.array(source, "str"),
            "predicted": pd.array(names[ranking.predicted], "str"),
            "confidence": np.where(ranking.scored, ranking.confidence, np.nan).astype(float).round(4),
        },
        index=[clip.id for clip in store.playable],
    )
    clips = pd.DataFrame(
        [
            (clip.id, clip.file, clip.start_s, clip.duration_s, *map(clip.fields.get, store.settings.fields))
            for clip in store.clips
        ],
        columns=["clip_id", "file", "start_s", "duration_s", *store.settings.fields],
    )
    return clips.join(results, on="clip_id").fillna({"status": "unreadable"})


def stamped_table(review: Review) -> "pd.DataFrame":
    with review.store.reading():  # No answer may come between the labels and the claim about them.
        return label_table(review).assign(certificate=stamp(certificate(review)))


def summary(review: Review) -> tuple[dict[str, str], str]:
    """How many labels came from where, and what may be claimed of them."""
    table, certified = label_table(review), certificate(review)
    sources = table.label_source.value_counts()
    counts = {
        "Clips": len(table),
        "Labelled by you": sources.get("human", 0),
        "From the source": sources.get("imported", 0),
        "Labelled by the model": sources.get("model", 0),
        "Without a label": table.label.isna().sum(),
    }
    claim = (
        certified.claim if certified else "Not certified: no audit has put a bound on the wrong labels. Exports say so."
    )
    return {name: f"{count:,}" for name, count in counts.items()}, claim


def problems(review: Review) -> list[tuple[str, str]]:
    """The file and the cause for each clip that cannot be read."""
    store = review.store
    later = [
        (store.playable[row].file, "it has been moved or damaged since") for row in np.flatnonzero(~review.readable)
    ]
    return [(clip.file, clip.problem) for clip in store.clips if clip.problem] + later
