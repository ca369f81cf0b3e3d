"""Accuracy of the recipes: python -m benchmarks.models [PART...], where a part is a key of PARTS"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import spectro
from benchmarks import corpora
from model_card.markdown import share

# Schedules are cut short for a CPU, and so are some windows and pictures. Each is (set, group, changes to the recipe).
STUDIES = {
    "syllable": ("digits 0 and 1", "speaker", "[schedule]\nepochs = 6\nbatch_size = 16"),
    "orca": ("esc10", "source", "[schedule]\nepochs = 30\nlearning_rate = 5e-4"),
    "strings": (
        "esc10",
        "source",
        "[input]\nwindow_s = 2.0\nhop_s = 1.0\n[schedule]\nepochs = 12\nbatch_size = 16",
    ),
    "aerial": ("esc10", "source", "[input]\nheight = 120\nwidth = 160\n[schedule]\nepochs = 15"),
    "voice": ("vowels a and i", "speaker", "[input]\nwindow_s = 2.0\n[schedule]\nepochs = 15"),
}
ESC10 = {
    "compact": ("compact", ""),
    "transfer": ("transfer", ""),
}


def table_of(name: str) -> pd.DataFrame:
    table = corpora.labels_of(name.split()[0])
    if name.startswith("esc10"):
        table = table.assign(source=table.file.str.split("-").str[1])
    if name == "digits 0 and 1":
        table = table[table.label.isin(["0", "1"])].groupby(["label", "speaker"]).head(25)
    return table.assign(label=table.vowel).drop(columns="vowel") if name.startswith("vowels") else table


def project_of(scratch: Path, name: str, table: pd.DataFrame, group: str | None = None) -> spectro.Project:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    table.to_csv(folder / "labels.csv", index=False)
    audio = corpora.data_folder() / name.split()[0]
    return spectro.create(folder / "project", folder / "labels.csv", audio_folder=audio, labels="known", group=group)


def with_test(table: pd.DataFrame, test: "pd.Series[bool]") -> pd.DataFrame:
    return table.assign(split=np.where(test, "test", "train"))


def official_digits() -> pd.DataFrame:
    table = table_of("digits")
    return with_test(table, table.file.str.contains(r"_[0-4]\.wav"))


def accuracy(model: spectro.Model) -> float:
    assert model.facts.scores
    return model.facts.scores.accuracy.value


def study(recipe: str, scratch: Path) -> None:
    name, group, changes = STUDIES[recipe]
    (toml := scratch / f"{recipe}.toml").write_text(f'base = "{recipe}"\n{changes}')
    scores = project_of(scratch, name, table_of(name), group).train(toml).facts.scores
    assert scores
    commonest = max(map(sum, scores.confusion)) / scores.accuracy.count
    print(f"{recipe} on {name}: {share(scores.accuracy)}; the commonest class is {commonest:.0%}")


def digits(scratch: Path) -> None:
    model = project_of(scratch, "digits", official_digits()).train()
    size = len(model.files()["model.safetensors"]) / 1e6
    print(f"compact on the official digits test set (target 99%): {accuracy(model):.1%}; {size:.2f} MB")


def esc10(recipe: str, changes: str, scratch: Path) -> None:
    (toml := scratch / "recipe.toml").write_text(f'base = "{recipe}"\n{changes}')
    table = table_of("esc10")
    projects = (project_of(scratch, "esc10", with_test(table, table.fold == fold)) for fold in range(1, 6))
    folds = [accuracy(project.train(toml)) for project in projects]
    print(f"{recipe} {changes!r} over the five esc10 folds: {np.mean(folds):.1%}; by fold {np.round(folds, 3)}")


def few_labels(scratch: Path) -> None:
    """The test clips are no part of the project; `transfer` is the fast learner on the same 100 labels."""
    sounds = table_of("esc10")
    for name, table in (("digits", official_digits()), ("esc10", with_test(sounds, sounds.fold == 5))):
        train, test = table[table.split == "train"], table[table.split == "test"]
        truth, folder = dict(train[["file", "label"]].values), corpora.data_folder() / name
        train[["file"]].to_csv(source := scratch / f"{name}.csv", index=False)
        project = spectro.create(
            scratch / name, source, audio_folder=folder, classes=sorted(set(table.label)), max_error=0.001
        )
        for _ in range(100):
            if clip := project.next_clip():
                project.label(clip, truth[clip.file])
        for recipe in ("compact", "transfer"):
            predicted = project.train(recipe).predict([folder / file for file in test.file]).label
            right = predicted.to_numpy() == test.label.to_numpy()
            print(f"{recipe} with 100 labels on {name}: {right.mean():.1%} of {len(test)}")


def shortcuts(scratch: Path) -> None:
    for name in ("cough", "digits"):
        print(f"Warnings on {name}: {project_of(scratch, name, table_of(name)).train().facts.warnings}")


PARTS: dict[str, Callable[[Path], None]] = {recipe: partial(study, recipe) for recipe in STUDIES}
PARTS |= {"digits": digits, "few-labels": few_labels, "shortcuts": shortcuts}
PARTS |= {f"esc10-{name}": partial(esc10, *recipe) for name, recipe in ESC10.items()}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[part](Path(temporary))
