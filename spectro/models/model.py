"""A trained model: predicting, saving and loading."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic
import safetensors.torch

from model_card.facts import ModelFacts
from spectro.arrays import Floats
from spectro.audio.decode import probe
from spectro.audio.span import Span
from spectro.audio.windows import window_starts
from spectro.batchwork import Work, run_batches
from spectro.corpus.folders import walk
from spectro.errors import AudioError, ModelError
from spectro.files import staged
from spectro.hub_access import hub_errors, is_repo_id
from spectro.models.classifier import FORMAT_VERSION, Classifier, Config, Example, Tensors
from spectro.models.kinds import build

if TYPE_CHECKING:
    import pandas as pd

    from spectro.models.explain import Explanation

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Fields = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None

Named = list[tuple[str, Path, Mapping[str, Any]]]
"""Each recording as the user named it, its path, and its fields."""
CONFIG, WEIGHTS, FACTS, CARD, STANDALONE = "config.json", "model.safetensors", "results.json", "README.md", "predict.py"
PLOTS = "plots/*.png"
_WHOLE_UP_TO = 1.25
"""A recording up to this many times the longest training clip is judged whole."""
_FILES_AT_ONCE = 256


@dataclass(frozen=True)
class Prediction:
    file: str
    spans: list[Span]
    """The windows that could be decoded. If there are none, `problem` says why."""
    probabilities: Floats
    """(windows, outcomes)."""
    problem: str | None = None


@dataclass
class Model:
    classifier: Classifier[Any]
    facts: ModelFacts
    plots: dict[str, bytes] = field(default_factory=dict)
    """PNG files by name."""

    @property
    def config(self) -> Config:
        return self.classifier.config

    @property
    def classes(self) -> list[str]:
        return list(self.config.classes)

    def predict(self, files: Files, *, fields: Fields = None, ray: str | None = None) -> "pd.DataFrame":
        """One row for each recording, with the mean of its windows: file, label, confidence, p_<class>...

        Folders are searched. A recording that cannot be read has no label, and a `problem` column then says why.
        """
        found = list(self.predictions(files, fields=fields, ray=ray))
        means = [p.probabilities.mean(0) if p.spans else np.full(len(self.config.outcomes), np.nan) for p in found]
        table = self._table({"file": [p.file for p in found]}, means)
        return table.assign(problem=[p.problem for p in found]) if any(p.problem for p in found) else table

    def timeline(self, files: Files, *, fields: Fields = None, ray: str | None = None) -> "pd.DataFrame":
        """One row for each window: file, start_s, duration_s, label, confidence, p_<class>..."""
        found = list(self.predictions(files, fields=fields, ray=ray))
        places = [(p.file, span.start_s, span.duration_s) for p in found for span in p.spans]
        columns = {
            name: [place[index] for place in places] for index, name in enumerate(("file", "start_s", "duration_s"))
        }
        return self._table(columns, [row for p in found for row in p.probabilities])

    def events(
        self, files: Files, *, ignore: Sequence[str] = (), fields: Fields = None, ray: str | None = None
    ) -> "pd.DataFrame":
        """One row for each run of neighbouring windows that hold a class: file, start_s, duration_s, label, confidence.

        `ignore` names the classes that mean "nothing". Where windows overlap, the boundary lies midway.
        """
        import pandas as pd

        if strays := set(ignore) - set(self.classes):
            raise ModelError(f"The model has no class {min(strays)!r}. It has: {', '.join(self.classes)}.")
        membership, rows = self.config.outcomes.membership, []
        for found in filter(lambda found: found.spans, self.predictions(files, fields=fields, ray=ray)):
            starts = np.array([span.start_s for span in found.spans])
            ends = starts + [span.duration_s for span in found.spans]
            edges = np.r_[starts[0], (ends[:-1] + starts[1:]) / 2, ends[-1]].round(6)
            holds, shares = membership[found.probabilities.argmax(1)] > 0, found.probabilities @ membership
            for number, name in enumerate(self.classes):
                runs = np.flatnonzero(np.diff(holds[:, number] & (name not in ignore), prepend=False, append=False))
                rows += [
                    (
                        found.file,
                        edges[first],
                        round(edges[stop] - edges[first], 6),
                        name,
                        float(shares[first:stop, number].mean()),
                    )
                    for first, stop in runs.reshape(-1, 2)
                ]
        table = pd.DataFrame(rows, columns=["file", "start_s", "duration_s", "label", "confidence"])
        return table.sort_values(["file", "start_s"], kind="stable", ignore_index=True)

    def predictions(self, files: Files, *, fields: Fields = None, ray: str | None = None) -> Iterator[Prediction]:
        """Raises the first file's error if not one of them can be read. `ray` is a cluster's address."""
        named, problems = _with_fields(files, fields), []
        batches = (named[start : start + _FILES_AT_ONCE] for start in range(0, len(named), _FILES_AT_ONCE))
        work = Work(self._predict_batch, lambda: partial(_restored, self.config, self._tensors(), self.facts))
        for found in chain.from_iterable(run_batches(work, batches, ray=ray)):
            problems += [AudioError(found.file, found.problem)] if found.problem else []
            if len(problems) == len(named):
                raise problems[0]
            yield found

    def _predict_batch(self, named: Named) -> list[Prediction]:
        batch = [(file, self._windows(path), own) for file, path, own in named]
        examples = [Example(span, own) for _, spans, own in batch if isinstance(spans, list) for span in spans]
        rows, found = iter(self.classifier.probabilities(examples)), []
        for file, spans, _ in batch:
            windows = spans if isinstance(spans, list) else []
            scored = [(span, row) for span, row in zip(windows, rows, strict=False) if row.any()]
            problem = spans.cause if isinstance(spans, AudioError) else None if scored else "it cannot be decoded"
            found.append(Prediction(file, [span for span, _ in scored], np.array([row for _, row in scored]), problem))
        return found

    def _tensors(self) -> Tensors:
        return {name: tensor.cpu().contiguous().clone() for name, tensor in self.classifier.tensors().items()}

    def explain(
        self, file: str | os.PathLike[str] | Span, *, label: str | None = None, fields: Mapping[str, Any] | None = None
    ) -> "Explanation":
        """Grad-CAM: which parts of the sound speak for `label`, or for the predicted class."""
        from spectro.models.explain import explain

        return explain(
            self.classifier, Example(file if isinstance(file, Span) else Span(Path(file)), fields or {}), label
        )

    def files(self, *, repo: str | None = None) -> dict[str, bytes]:
        """All that a saved or published model holds. `repo` is the name that the card's examples use."""
        from model_card.model import model_card
        from spectro.models.standalone import standalone_script

        config = self.config.model_copy(update={"recipe": self.config.recipe.without_local_paths()})
        script = standalone_script(config)
        texts = {
            CONFIG: config.model_dump_json(indent=2),
            FACTS: self.facts.model_dump_json(indent=2),
            CARD: model_card(self.facts, repo=repo, plots=list(self.plots), standalone=bool(script)),
            **({STANDALONE: script} if script else {}),
        }
        plots = {PLOTS.replace("*", name): png for name, png in self.plots.items()}
        return (
            {name: text.encode() for name, text in texts.items()}
            | plots
            | {WEIGHTS: safetensors.torch.save(self._tensors())}
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the weights, the configuration and the card. The folder must be new, empty, or a saved model."""
        folder = Path(folder).expanduser()
        if folder.exists() and not (folder / FACTS).is_file() and (folder.is_file() or any(folder.iterdir())):
            raise ModelError(f"{folder} exists and is not a saved model. Choose a new or empty folder.")
        files = self.files()
        try:
            # The weights go first and come back last, so a save that is cut short never loads as a mix of two models.
            for old in [folder / WEIGHTS, folder / STANDALONE, *folder.glob(PLOTS)]:
                old.unlink(missing_ok=True)
            for name in sorted(files, key=lambda name: (name == WEIGHTS, name != FACTS)):
                with staged(folder / name) as draft:
                    draft.write_bytes(files[name])
        except OSError as error:
            raise ModelError(f"The model cannot be saved in {folder} ({error.strerror}).") from error

    def _windows(self, path: Path) -> list[Span] | AudioError:
        try:
            length_s = probe(path).duration_s
        except AudioError as error:
            return error
        config, settings = self.config, self.config.recipe.input
        if length_s <= _WHOLE_UP_TO * config.longest_clip_s:
            return [Span(path, 0.0, length_s)]
        # A recipe that names its hop is meant to be slid over a recording; any other model knows whole clips.
        size_s = settings.window_s * config.speed if settings.hop_s else config.typical_clip_s
        size_s = min(size_s, length_s)
        return [
            Span(path, round(start_s, 6), size_s)
            for start_s in window_starts(length_s, size_s, settings.hop_s * config.speed or size_s / 2)
        ]

    def _table(self, columns: dict[str, Any], rows: list[Floats]) -> "pd.DataFrame":
        import pandas as pd

        outcomes = self.config.outcomes
        values, names = np.array(rows, float).reshape(-1, len(outcomes)), outcomes.names(self.classes)
        labels = [None if np.isnan(row[0]) else names[row.argmax()] for row in values]
        shares = {
            f"p_{name}": column for name, column in zip(self.classes, (values @ outcomes.membership).T, strict=True)
        }
        return pd.DataFrame(columns | {"label": labels, "confidence": values.max(1)} | shares)


def load_model(source: str | os.PathLike[str], *, token: str | None = None) -> Model:
    """From a folder or a Hub repo. Only JSON and safetensors are read, and no code from it is run."""
    folder = Path(source).expanduser()
    if not folder.exists() and isinstance(source, str) and is_repo_id(source):
        import huggingface_hub

        with hub_errors(source):
            folder = Path(
                huggingface_hub.snapshot_download(source, allow_patterns=[CONFIG, WEIGHTS, FACTS, PLOTS], token=token)
            )
    try:
        values = json.loads((folder / CONFIG).read_bytes())
        if values.get("format_version", 0) > FORMAT_VERSION:
            raise ModelError(
                f"{source} was saved by a newer spectro (format {values['format_version']}). Update spectro to load it."
            )
        classifier = build(Config.model_validate(values), safetensors.torch.load_file(folder / WEIGHTS))
        facts = ModelFacts.model_validate_json((folder / FACTS).read_bytes())
    except FileNotFoundError as error:
        raise ModelError(f"{source} is not a spectro model: {CONFIG}, {WEIGHTS} or {FACTS} is missing.") from error
    except pydantic.ValidationError as error:
        raise ModelError(f"{source} is not a spectro model: its {CONFIG} or {FACTS} is of another kind.") from error
    except (OSError, ValueError, KeyError, AttributeError, RuntimeError, safetensors.SafetensorError) as error:
        raise ModelError(f"{source} is damaged and cannot be loaded ({str(error)[:200]}).") from error
    return Model(classifier, facts, {path.stem: path.read_bytes() for path in sorted(folder.glob(PLOTS))})


def _restored(config: Config, tensors: Tensors, facts: ModelFacts) -> Callable[[Named], list[Prediction]]:
    return Model(build(config, tensors), facts)._predict_batch


def _with_fields(files: Files, fields: Fields) -> Named:
    names = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    rows = [fields or {}] * len(names) if fields is None or isinstance(fields, Mapping) else list(fields)
    if len(rows) != len(names):
        raise ModelError(
            f"There are {len(names)} files and {len(rows)} sets of fields. Give one set, or one for each file."
        )
    named = []
    for name, row in zip(names, rows, strict=True):
        inside = [str(Path(name, location)) for location in walk(Path(name))] if os.path.isdir(name) else [name]
        if not inside:
            raise ModelError(f"{name} holds no recordings.")
        named += [(file, Path(file).absolute(), row) for file in inside]
    return named
