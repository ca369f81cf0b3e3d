"""A project's dataset on its way out: first what it would hold, and then the push."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from model_card.dataset import dataset_card
from model_card.facts import DatasetFacts
from spectro.corpus.annotation_writers import names_in
from spectro.corpus.columns import ANSWER_OF
from spectro.corpus.index import find_field
from spectro.errors import ProjectError
from spectro.hub.commit import Content
from spectro.hub_access import Token
from spectro.workflows import results, team
from spectro.workflows.preview import duration
from spectro.workflows.provenance import provenance
from spectro.workflows.publishing import note_published, own_repo
from spectro.workflows.review import Review

_LABEL_COLUMNS = ("clip_id", "label", "label_source", "status", "confidence")
_SAMPLE_ROWS = 3
_ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Terms:
    """What the user lets leave the machine."""

    public: bool = False
    audio: bool = True
    fields: Sequence[str] = ()
    names: bool = False
    """Whether reviewers go by their names, or by numbers."""
    license: str = ""
    credit: str = ""


class Release:
    """The labels as they are when this is made. What `summary` and `sample` show is what `push` sends."""

    def __init__(self, review: Review, terms: Terms) -> None:
        self._review, self.terms, store = review, terms, review.store
        named = (find_field(field, ["file", *store.settings.fields], "A field to publish") for field in terms.fields)
        fields = list(dict.fromkeys(map(str, named)))
        if terms.audio and "audio" in fields:
            raise ProjectError("A field called audio cannot be published beside the sound, whose column has that name.")
        if terms.audio:
            store.require_audio()
        with store.reading():
            labels, agreement = review.labels(), team.agreement(store)
            table = results.label_table(review, reviewers=len(agreement.reviewers) > 1)
            table = table[~table.clip_id.isin(store.unplayable.column("id"))].reset_index(drop=True)
            present = ~table.status.isin(["unreadable", "excluded"]).to_numpy() & (review.readable | (not terms.audio))
            origin = provenance(review, labels, table.label.notna().to_numpy() & present, names=terms.names)
        if not present.any():
            raise ProjectError("There is no clip to publish: all are excluded or cannot be read.")
        own = [name for name in table if name.startswith(ANSWER_OF) and name not in store.settings.fields]
        answers = {name: name if terms.names else f"{ANSWER_OF}{number}" for number, name in enumerate(own, 1)}
        self._table = table.rename(columns=answers)
        times = () if terms.audio else ("start_s", "duration_s")
        self.columns = [*["audio"] * terms.audio, *_LABEL_COLUMNS, *times, *fields, *answers.values()]
        split = review.split
        sides = {"train": split.train, "test": split.test, "other": ~split.train & ~split.test}
        self._splits = {name: rows for name, side in sides.items() if len(rows := np.flatnonzero(side & present))}
        given = table[present].filter(["label", "label_list"]).value_counts()
        counts = Counter[str]()
        for key, count in given.items():
            counts.update(dict.fromkeys(names_in(dict(zip(given.index.names, key, strict=True))), count))
        self.facts = DatasetFacts(
            classes=labels.class_names,
            class_counts=[counts[label] for label in labels.class_names],
            multi_label=bool(labels.outcomes.combinations),
            splits={name: len(rows) for name, rows in self._splits.items()},
            split=split.method,
            unlabelled=int(table.label[present].isna().sum()),
            duration_s=float(table.duration_s[present].sum()),
            audio=terms.audio,
            fields=fields,
            answers=list(answers.values()),
            agreement=agreement.summary if len(agreement.reviewers) > 1 else "",
            labels=origin,
            license=terms.license.strip().lower() or origin.source_license.split(",")[0],
            credit=terms.credit.strip(),
        )
        self._reviewers = [name for name in agreement.reviewers if name != team.UNNAMED]

    @property
    def summary(self) -> dict[str, str]:
        facts, terms, clips = self.facts, self.terms, sum(self.facts.splits.values())
        kept = [name for name in ("file", *self._review.store.settings.fields) if name not in facts.fields]
        sound = f"{duration(facts.duration_s)} of it, each clip alone and without its recording's tags"
        reviewers = f"By name: {', '.join(self._reviewers)}" if terms.names and self._reviewers else "No names"
        return {
            "Who can see it": "Everyone" if terms.public else "Only you and your organisation, if the repo is private",
            "Labels": f"{clips:,} clips, each with its label, source and confidence",
            "Sound": sound if terms.audio else "None: labels only",
            "Fields that go along": ", ".join(facts.fields) or "None",
            "Fields that stay here": ", ".join(kept) or "None",
            "Reviewers": reviewers + ", with each one's own answers" * bool(facts.answers),
            "Licence": facts.license or "Not stated",
        }

    @property
    def sample(self) -> list[list[str]]:
        """The first rows, under `columns`."""
        rows = self._records(next(iter(self._splits.values()))[:_SAMPLE_ROWS])
        return [[str(row.get(name, "(sound)") or "") for name in self.columns] for _, row in rows]

    def card(self, repo: str) -> str:
        return dataset_card(self.facts, repo=repo)

    def push(
        self,
        name: str,
        *,
        token: Token = None,
        replace: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> str:
        """Shards are sent as they are written, and one commit then makes them the latest revision."""
        from spectro.hub import shards

        store, facts, done = self._review.store, self.facts, 0
        features = shards.dataset_features(self.columns, facts.classes, multi_label=facts.multi_label)
        numbers = {label: number for number, label in enumerate(facts.classes)}

        def rows_of(split: str) -> Iterator[shards.Row]:
            nonlocal done
            for row, record in self._records(self._splits[split]):
                own = [numbers[label] for label in names_in(record)] if record["label"] else None
                record["label"] = own if facts.multi_label or not own else own[0]
                if self.terms.audio:
                    span = store.span(store.playable[row])
                    record["audio"] = shards.audio_cell(span, record["clip_id"], channel=store.settings.channel)
                yield {column: record[column] for column in self.columns}
                progress(done := done + 1, sum(facts.splits.values()))

        repo = own_repo(store, name, "dataset", public=self.terms.public, token=token, replace=replace)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=store.folder) as folder:
            files: dict[str, Content] = {"README.md": self.card(repo.name).encode()}
            for split in self._splits:
                for path in shards.write_shards(rows_of(split), features, Path(folder), split=split):
                    files[f"data/{path.name}"] = repo.send_ahead(f"data/{path.name}", path)
            repo.commit(files, replacing=["data/*"], message="Publish the clips and their labels")
        note_published(store, repo)
        return repo.url

    def _records(self, rows: np.ndarray) -> Iterator[tuple[int, dict[str, Any]]]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = self._table.iloc[rows[start : start + _ROWS_AT_ONCE]]
            yield from zip(part.index, part.astype(object).where(part.notna(), None).to_dict("records"), strict=True)
