"""How many labels each corpus takes: python -m benchmarks.labels [NAME...]

The defaults were chosen on the first five corpora, with other seeds, and the rule for the speed on the slowed and
sped-up digits. The rest had no part in that.
"""

import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import spectro
from benchmarks import corpora
from spectro.audio.decode import Sound
from spectro.corpus.listing import SourceOptions
from spectro.workflows import embedding
from spectro.workflows.opening import Choices
from spectro.workflows.simulation import Trial, simulate
from spectro.workflows.simulation_report import median_labels

MAX_ERROR = 0.028
Clips = Iterable[tuple[Sound, dict[str, str]]]


@dataclass(frozen=True)
class Case:
    clips: Callable[[], Clips]
    targets: str = ""
    calibration_at: int = 100
    encoder: str = "default"
    slips: float = 0.0
    as_large: bool = False
    """Whether it gets the learner of a large corpus."""


def _rare_digit() -> Clips:
    table = corpora.labels_of("digits").sample(frac=0.5, random_state=0)
    return corpora.real("digits", table=pd.concat([table[table.label != "7"], table[table.label == "7"][:14]]))


def _fifty_classes() -> Clips:
    table = corpora.labels_of("digits").query("speaker != 'theo'").groupby(["label", "speaker"]).head(24)
    return corpora.real("digits", table=table.assign(label=table.label + " by " + table.speaker))


def _some_digits(speed: float) -> Clips:
    return corpora.real("digits", speed=speed, table=corpora.labels_of("digits").sample(1000, random_state=0))


CASES = {
    "digits": Case(lambda: corpora.real("digits"), "55; 230"),
    "esc10": Case(lambda: corpora.real("esc10"), "65; 180"),
    "stops": Case(lambda: corpora.real("stops"), "300; 480", calibration_at=300),
    "finch": Case(lambda: corpora.real("finch"), "25; 170"),
    "p-t-in-noise": Case(lambda: corpora.syllables_in_noise("pt"), "60"),
    "p-t-in-noise-speech": Case(lambda: corpora.syllables_in_noise("pt"), encoder="speech"),
    "b-d-in-noise": Case(lambda: corpora.syllables_in_noise("bd", seed=5, broken_share=0.03)),
    "1000-digits": Case(lambda: _some_digits(1)),
    "1000-digits-8-times-slower": Case(lambda: _some_digits(1 / 8)),
    "1000-digits-8-times-faster": Case(lambda: _some_digits(8)),
    "stops-8-times-slower": Case(lambda: corpora.real("stops", speed=1 / 8), calibration_at=300),
    "stops-8-times-faster": Case(lambda: corpora.real("stops", speed=8), calibration_at=300),
    "1000-digits-builtin": Case(lambda: _some_digits(1), encoder="builtin"),
    "1000-digits-2%-slips": Case(lambda: _some_digits(1), slips=0.02),
    "a-digit-at-1%": Case(_rare_digit),
    "50-classes": Case(_fifty_classes),
    "1000-digits-as-large": Case(lambda: _some_digits(1), as_large=True),
    "stops-as-large": Case(lambda: corpora.real("stops"), calibration_at=300, as_large=True),
    "digit-pairs": Case(lambda: corpora.digit_pairs(600)),
    "faint-songs": Case(lambda: corpora.faint_songs(600)),
}


def count_labels(name: str, case: Case, table: Path) -> None:
    trial = Trial(["diverse"], [case.encoder], max_labels=1000, slips=case.slips, broken_label=corpora.BROKEN)
    with patch.object(embedding, "LARGE", 0 if case.as_large else embedding.LARGE):
        runs = list(simulate(table, SourceOptions(), Choices(max_error=MAX_ERROR), trial))
    errors = [run.calibration_error[min(case.calibration_at, len(run.accuracy)) - 1] for run in runs]
    offers = [run.labels_to_offer for run in runs if run.labels_to_offer]
    cells = [
        name,
        case.targets,
        median_labels(run.labels_to_target for run in runs),
        median_labels(run.labels_to_certificate for run in runs),
        f"{np.median(errors):.3f}",
        str(max(run.broken_at_first_audit or 0 for run in runs)),
        f"{len(offers)} runs, at {median_labels(offers)}" if offers else "",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def unseen_speaker(table: Path, encoder: str) -> str:
    """Every label of one speaker is given, and the other speaker's clips take the fast learner's."""
    rows, scores = pd.read_csv(table).query("label != @corpora.BROKEN"), []
    for speaker in sorted(set(rows.speaker)):
        rows.assign(label=rows.label.where(rows.speaker != speaker)).to_csv(
            partly := table.with_name("partly.csv"), index=False
        )
        with spectro.create(
            table.with_name(f"{encoder}-{speaker}"), partly, labels="known", encoder=encoder
        ) as project:
            right = project.table().label.to_numpy() == rows.label.to_numpy()
        scores.append(f"{right[rows.speaker == speaker].mean():.3f} on {speaker}")
    return f"Unseen speaker, p and t in noise, encoder {encoder} (target 0.92): {', '.join(scores)}"


def main(names: list[str]) -> None:
    print(
        "| Corpus | Targets | Labels until 97.2% is right | All labels until certified at 2.8% | Calibration error |",
        end="",
    )
    print(" Broken clips left at the audit | Looser bound offered |\n|---|---|---|---|---|---|---|")
    notes = []
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as folder:
            table = corpora.write(Path(folder, "corpus"), CASES[name].clips())
            count_labels(name, CASES[name], table)
            if name.startswith("p-t"):
                notes.append(unseen_speaker(table, CASES[name].encoder))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
