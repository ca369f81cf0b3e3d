"""A project's model and dataset, on their way out."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from model_card.facts import DatasetFacts
from spectro.corpus.annotation_writers import names_in
from spectro.corpus.index import find_field
from spectro.errors import ModelError
from spectro.hub.commit import open_repo
from spectro.models.model import PLOTS, STANDALONE, Model, load_model
from spectro.workflows import evaluation, results, rounds
from spectro.workflows.provenance import card_text, provenance
from spectro.workflows.review import Review


def current_model(review: Review) -> Model:
    """The last round, with the class names, the test labels, the card's text and the certificate as they are now."""
    store, labels = review.store, review.labels()
    if not (last := rounds.latest_round(store)):
        raise ModelError("There is no model yet. Train one first.")
    if last.class_ids != labels.class_ids:
        raise ModelError("Classes were added or merged since the last model was trained. Train again first.")
    model = load_model(last.folder)
    facts = model.facts
    if facts.classes != labels.class_names:
        facts.classes, model.classifier.config = (
            labels.class_names,
            model.config.model_copy(update={"classes": labels.class_names}),
        )
        model.plots.pop("class-maps", None)  # It shows the old names.
    if last.revision != labels.revision and last.clips == len(store.playable):
        judged = evaluation.judge(review, labels, last.probabilities(labels))
        facts.scores, facts.warnings = judged.scores, judged.warnings
        model.plots = judged.plots | {name: png for name, png in model.plots.items() if name in ("loss", "class-maps")}
    facts.labels.certificate = certificate.methods if (certificate := results.certificate(review)) else ""
    facts.text, facts.dataset_repo = card_text(store), store.stored_settings().published.get("dataset", "")
    return model


def push_model(review: Review, name: str, *, public: bool, token: str | None) -> str:
    model = current_model(review)
    with review.store.reading() as ledger:
        if ledger.excluded and ledger.excluded_at > rounds.all_rounds(review.store)[-1].revision:
            raise ModelError("The last model was trained on clips that are now excluded. Train again first.")
    repo = open_repo(name, "model", public=public, token=token)
    repo.commit(model.files(repo=repo.name), replacing=[PLOTS, STANDALONE], message="Publish the model and its card")
    _note_published(review, model=repo.name)
    return repo.url


def push_dataset(
    review: Review,
    name: str,
    *,
    public: bool,
    fields: Sequence[str],
    license: str,
    token: str | None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> str:
    from model_card.dataset import dataset_card
    from spectro.hub import shards

    store = review.store
    store.require_audio()
    chosen = [str(find_field(field, ["file", *store.settings.fields], "A field to publish")) for field in fields]
    with store.reading():
        labels, table = review.labels(), results.label_table(review).set_index("clip_id", drop=False)
        table = table.loc[[clip.id for clip in store.playable]]
        origin = provenance(review, labels, table.label.notna().to_numpy())
    numbers = {label: number for number, label in enumerate(labels.class_names)}
    present = ~table.status.isin(["unreadable", "excluded"]).to_numpy()
    multi_label = bool(labels.outcomes.combinations)
    sides = {"train": review.split.train, "test": review.split.test, "other": ~review.split.train & ~review.split.test}
    splits = {split: rows for split, side in sides.items() if len(rows := np.flatnonzero(side & present))}
    features = shards.dataset_features(labels.class_names, chosen, multi_label=multi_label)
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    counts, written = Counter(name for record in records if record["label"] for name in names_in(record)), 0

    def rows_of(split: str) -> Iterator[dict[str, Any]]:
        nonlocal written
        for row in splits[split]:
            clip = store.playable[row]
            audio = shards.audio_cell(store.span(clip), clip.id, channel=store.settings.channel)
            own = [numbers[name] for name in names_in(records[row])] if records[row]["label"] else None
            label = own if multi_label or not own else own[0]
            yield {column: records[row].get(column) for column in features} | {"audio": audio, "label": label}
            progress(written := written + 1, int(present.sum()))

    facts = DatasetFacts(
        classes=labels.class_names,
        class_counts=[counts[label] for label in labels.class_names],
        multi_label=multi_label,
        splits={split: len(rows) for split, rows in splits.items()},
        split=review.split.method,
        unlabelled=int(table.label[present].isna().sum()),
        duration_s=float(table.duration_s[present].sum()),
        fields=chosen,
        labels=origin,
        license=license.strip().lower() or origin.source_license.split(",")[0],
    )
    repo = open_repo(name, "dataset", public=public, token=token)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=store.folder) as folder:
        paths = [
            path
            for split in splits
            for path in shards.write_shards(rows_of(split), features, Path(folder), split=split)
        ]
        files: dict[str, bytes | Path] = {f"data/{path.name}": path for path in paths}
        repo.commit(
            files | {"README.md": dataset_card(facts, repo=repo.name).encode()},
            replacing=["data/*"],
            message="Publish the clips and their labels",
        )
    _note_published(review, dataset=repo.name)
    return repo.url


def _note_published(review: Review, **names: str) -> None:
    review.store.change_settings(published=review.store.stored_settings().published | names)
