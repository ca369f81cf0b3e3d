"""What a release stored keeps opening. Never make these files again: add a folder for a new format instead."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import spectro
from tests.support.sounds import beep, write


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_project_and_model_open_whole(stored, tmp_path):
    folder, expected = shutil.copytree(stored, tmp_path / "p"), json.loads((stored / "expected.json").read_text())
    with closing(sqlite3.connect(folder / "project.sqlite")) as database:
        database.executescript((stored / "project.sql").read_text())
    project = spectro.open(folder)  # Without its audio, which the labels do not need.
    table = project.table()[["clip_id", "file", "speaker", "status", "label", "label_source"]]
    assert table.fillna("").values.tolist() == expected["rows"]
    assert project.certificate.claim == expected["claim"]
    assert project.model().facts.text.title == "Beeps"
    clip = write(tmp_path / "mid.wav", beep(1500, 0))
    assert spectro.load_model(folder / "models/0001").predict(clip).p_low[0] == pytest.approx(
        expected["p_low"], abs=1e-3
    )
