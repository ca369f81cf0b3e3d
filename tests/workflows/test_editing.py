import shutil

import datasets
import numpy as np
import pytest
import soundfile

import spectro
from spectro.errors import ProjectError, SourceError
from tests.support.sounds import QUICK, beep, beeps, review, tone, truth, write

CLASSES = ["low", "high"]


@pytest.fixture
def certified(project):
    project.set_max_error(0.1)
    review(project, 200)
    return project


@pytest.mark.parametrize("as_zip", [False, True])
def test_added_recordings_keep_the_labels_and_end_the_certificate(certified, corpus, tmp_path, as_zip):
    before, other = certified.table().query("label_source == 'human'"), spectro.open(certified.folder)
    write(tmp_path / "more/07_high_900.wav", beep(4000, 900))
    write(tmp_path / "more/00_low_000.wav", beep(500, 901))  # Another recording under a name that is taken.
    shutil.copy(corpus / "01_high_001.wav", tmp_path / "more")
    source = shutil.make_archive(tmp_path / "more", "zip", tmp_path / "more") if as_zip else tmp_path / "more"
    assert (certified.add(source), certified.add(source)) == (2, 0)
    assert "clips were added" in certified.status().lines[0]
    with pytest.raises(ProjectError, match="Open it again"):
        other.status()
    certified.close()
    table = spectro.open(certified.folder.rename(tmp_path / "moved")).table()
    assert table.label[before.index].equals(before.label)
    assert table[["speaker", "label", "status"]].values.tolist()[200:] == [["00", "low", "ok"], ["07", "high", "ok"]]


def test_imported_labels_lie_under_peoples_and_over_the_models(certified, tmp_path):
    table = certified.table()
    heard, guessed = (table.query(f"label_source == '{source}'").file.iloc[0] for source in ("human", "model"))
    (tmp_path / "t.csv").write_text(f"file,label\n{heard},odd\n{guessed},odd\n")
    assert certified.import_labels(tmp_path / "t.csv") == 2
    after = certified.table().set_index("file")
    assert (after.label[heard], after.label[guessed], after.label_source[guessed]) == (truth(heard), "odd", "imported")
    assert certified.certificate is None
    (tmp_path / "t.csv").write_text("file,label\nnobody.wav,low\n")
    with pytest.raises(SourceError, match=r"None of.*nobody\.wav"):
        certified.import_labels(tmp_path / "t.csv")


def test_annotations_label_the_windows_that_they_cover(tmp_path):
    project = spectro.create(
        tmp_path / "p", write(tmp_path / "in/a.wav", beep(500, 0, seconds=5)), classes=CLASSES, window_s=1, **QUICK
    )
    (tmp_path / "a.txt").write_text("0.9\t3.1\tlow\n4.2\t4.4\thigh\n")
    assert project.import_labels(tmp_path / "a.txt") == 3
    assert project.table().query("label_source == 'imported'")[["start_s", "label"]].values.tolist() == [
        [1, "low"],
        [2, "low"],
        [4, "high"],
    ]


def test_an_excluded_participant_is_not_heard_trained_on_or_published(certified, hub):
    assert certified.exclude("speaker", "03") == 40
    assert certified.certificate is None
    assert not any(clip.file.startswith("03") for clip in review(certified, 200))
    assert certified.certificate.clips == 160
    assert set(certified.table().query("speaker == '03'").status) == {"excluded"}
    certified.push_dataset("me/without", fields=["speaker"])
    rows = datasets.concatenate_datasets(list(datasets.load_dataset("me/without").values()))
    assert set(rows["speaker"]) == {"00", "01", "02", "04"}
    certified.exclude("speaker", "03", undo=True)
    assert certified.table().label.notna().all()


def test_a_model_that_learned_from_an_excluded_participant_is_not_pushed(trained, hub):
    trained.exclude("speaker", "03")
    with pytest.raises(spectro.SpectroError, match="now excluded"):
        trained.push_model("me/consent")


def test_stimuli_that_differ_by_a_few_milliseconds_are_different_recordings(project, tmp_path):
    for number in range(2):
        samples = beep(500, 999, seconds=2)
        samples[9000:9080] *= number
        assert project.add(write(tmp_path / f"{number}/09_low_{number}.wav", samples)) == 1


def test_faulty_clips_are_flagged_and_can_be_reviewed_together(tmp_path):
    folder = beeps(tmp_path / "in", 40)
    write(folder / "x_low_silent.wav", np.zeros(9600))
    write(folder / "x_low_clipped.wav", (20 * beep(500, 50)).clip(-1, 1))
    write(folder / "x_low_cut-off.wav", np.concatenate([beep(500, 51)[:400] / 5, np.zeros(8000), tone(500, 0.1)]))
    write(folder / "x_low_duplicate.flac", soundfile.read(folder / "00_low_000.wav", dtype="int16")[0])
    project = spectro.create(tmp_path / "p", folder, classes=CLASSES, **QUICK)
    flags = project.flags().set_index("file").drop(columns="clip_id")
    assert {name: set(flags.index[flags[name]]) for name in flags} == {
        "silent": {"x_low_silent.wav"},
        "clipped": {"x_low_clipped.wav"},
        "cut-off": {"x_low_cut-off.wav"},
        "duplicate": {"x_low_duplicate.flac", "00_low_000.wav"},
    }
    assert len(review(project, 9, flag="duplicate")) == 2
