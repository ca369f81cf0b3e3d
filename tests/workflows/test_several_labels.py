import json
import runpy

import datasets
import numpy as np
import pytest

import spectro
from tests.support.sounds import QUICK, beep, write

PITCHES = {"low": 400, "mid": 1500, "high": 5000}
SETS = [["low"], ["mid"], ["high"], ["low", "mid"], ["low", "high"]]


def truth(file):
    return str(file).rsplit("_", 1)[1].removesuffix(".wav").split("+")


def sound(names, seed):
    return sum(beep(PITCHES[name], seed * 3 + number, at_s=0.2) for number, name in enumerate(names))


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixtures")
    for number in range(200):
        write(folder / f"in/{number}_{'+'.join(SETS[number % 5])}.wav", sound(SETS[number % 5], number))
    project = spectro.create(folder / "p", folder / "in", classes=list(PITCHES), max_error=0.1, **QUICK)
    while clip := project.next_clip():
        project.label(clip, truth(clip.file))
    return project


def test_the_fast_learner_and_the_certificate_take_sets_of_labels(done):
    table = done.table()
    assert table.label_list.map(json.loads).tolist() == table.file.map(truth).tolist()
    assert "low; high" in set(table.query("label_source == 'model'").label)
    assert (done.certificate.clips, [bound.clips for bound in done.certificate.classes]) == (200, [120, 80, 80])


def test_any_difference_in_the_set_is_a_mismatch(done, tmp_path):
    project = spectro.create(
        tmp_path / "p", done.folder.parent / "in", pattern="{n}_{label}", classes=list(PITCHES), max_error=0.1, **QUICK
    )
    for _ in range(30):
        project.label(clip := project.next_clip(), truth(clip.file))
    project.start_audit()
    for _ in range(2):
        project.label(project.next_clip(), list(PITCHES))
    assert "2 of 2 audited labels differed" in project.status().offer.text


@pytest.mark.parametrize("recipe", ["compact", "svm", "transfer"])
def test_models_answer_with_sets_and_report_each_class(done, tmp_path, recipe):
    (toml := tmp_path / "r.toml").write_text(f'base = "{recipe}"\n[schedule]\nmax_steps = 120')
    done.train(toml).save(tmp_path / "saved")
    files = [write(tmp_path / f"{n}_{'+'.join(names)}.wav", sound(names, 500 + n)) for n, names in enumerate(SETS)]
    table = spectro.load_model(tmp_path / "saved").predict(files)
    assert table.label.tolist() == ["; ".join(names) for names in SETS]
    assert min(table.p_low[4], table.p_high[4]) > 0.5
    assert "several of them" in (tmp_path / "saved/README.md").read_text()
    if recipe == "compact":
        alone = runpy.run_path(str(tmp_path / "saved/predict.py"))["predict"](files[4])
        np.testing.assert_allclose(list(alone.values()), table.iloc[4, 3:].astype(float), atol=1e-5)


@pytest.mark.parametrize("form", ["csv", "raven", "textgrid", "hub"])
def test_sets_survive_export_and_import(done, hub, tmp_path, form):
    if form == "hub":
        done.push_dataset(source := "me/sets", fields=["file"])
        assert datasets.load_dataset(source)["train"].features["label"].feature.names == list(PITCHES)
    else:
        done.export(source := tmp_path / ("out.csv" if form == "csv" else "out"), format=form)
    table = spectro.create(tmp_path / "p", source, audio_folder=done.folder.parent / "in", **QUICK).table()
    assert [set(json.loads(names)) for names in table.label_list] == [set(truth(file)) for file in table.file]


def test_a_table_can_list_several_labels_in_a_cell_or_in_rows(done, tmp_path):
    (tmp_path / "t.csv").write_text("file,label\n0_low.wav,a; b\n1_mid.wav,b\n1_mid.wav,c\n2_high.wav,a\n")
    options = {"audio_folder": done.folder.parent / "in", "multi_label": True, "labels": "known"}
    project = spectro.create(tmp_path / "p", tmp_path / "t.csv", **options, **QUICK)
    assert project.table().label.tolist() == ["a; b", "b; c", "a"]
    project.merge_classes("b", "a")
    assert project.table().label.tolist() == ["a", "a; c", "a"]
