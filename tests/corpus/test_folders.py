import shutil
import unicodedata
import zipfile

import numpy as np
import pytest

import spectro
from spectro.corpus import demo
from spectro.errors import ProjectError, SourceError
from tests.support.sounds import beep, tone, write

AB = ["a", "b"]
NAMES = ["01/a [1].WAV", "01/mic_test_1.wav", "train/录音 2.aif", "train/deep/er.flac"]


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(NAMES):
        write(tmp_path / "in" / name, beep(500, seed), format={"aif": "AIFF", "lac": "FLAC"}.get(name[-3:], "WAV"))
    for litter in ("01/._a.wav", "__MACOSX/x.wav", "notes.docx"):
        write(tmp_path / "in" / litter, tone(440), format="WAV")
    return tmp_path / "in"


def test_every_recording_is_found_and_no_label_or_split_is_invented(make, folder):
    table = make(folder, classes=AB).table()
    assert sorted(table.file) == sorted(NAMES)
    assert table.label.isna().all()
    assert set(table.folder) == {"01", "train", "train/deep"}
    assert list(table) == [
        "clip_id",
        "file",
        "start_s",
        "duration_s",
        "folder",
        "status",
        "label",
        "label_source",
        "predicted",
        "confidence",
    ]


def test_folders_are_labels_only_when_asked(make, folder):
    project = make(folder, label_from="folder", labels="known")
    assert project.classes == ["01", "deep", "train"]
    assert set(project.table().label_source) == {"imported"}


def test_bad_files_are_listed_with_their_cause_and_the_rest_goes_on(make, folder, caplog):
    (folder / "empty.wav").touch()
    (folder / "text.wav").write_text("no sound here")
    write(folder / "none.wav", np.zeros(0))
    write(folder / "tick.wav", tone(440, 0.002))
    project = make(folder, classes=AB)
    causes = dict(project.problems())
    for file, cause in {
        "empty.wav": "0 bytes",
        "text.wav": "not audio",
        "none.wav": "no samples",
        "tick.wav": "2.0 ms",
    }.items():
        assert cause in causes[file]
    assert project.table().status.value_counts().to_dict() == {"ok": 4, "unreadable": 4}
    assert "4 of 8 clips cannot be read" in caplog.text


def test_a_pattern_gives_fields_as_text(make, tmp_path):
    for name in ("01_block1_1_56_TA_1.wav", "other.wav"):
        write(tmp_path / "in" / name, tone(440))
    pattern = "{participant}_block{block}_{designed}_{actual}_{expected}_{stimulus}"
    table = make(tmp_path / "in", classes=AB, pattern=pattern, group="participant").table()
    assert table[["participant", "expected"]].values.tolist() == [["01", "TA"], ["", ""]]
    with pytest.raises(SourceError, match="fits no file name"):
        make(tmp_path / "in", classes=AB, pattern="{a}-{b}")


def test_long_recordings_that_are_left_whole_get_a_hint(make, tmp_path, caplog):
    make(write(tmp_path / "night.wav", beep(500, 0, seconds=70)), classes=AB)
    assert "cut the recordings into windows" in caplog.text


def test_a_pattern_with_endless_readings_is_refused_quickly(make, tmp_path):
    write(tmp_path / "in" / f"{'1' * 200}.wav", beep(500, 0))
    with pytest.raises(SourceError, match="too many ways"):
        make(tmp_path / "in", classes=AB, pattern="{a}{b}{c}{d}{e}{f}" * 2 + "{:l}{:d}")


def test_ids_survive_a_move_and_another_unicode_form(make, tmp_path):
    for form in ("NFC", "NFD"):
        write(tmp_path / form / unicodedata.normalize(form, "é.wav"), tone(440))
    first, second = (make(tmp_path / form, classes=AB) for form in ("NFC", "NFD"))
    assert first.table().clip_id.tolist() == second.table().clip_id.tolist()
    assert second.next_clip().path.is_file()


def test_a_zip_is_kept_inside_the_project_which_can_then_move(make, folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "zip", folder)
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("../outside.wav", b"x")
        opened.writestr("labels.csv", f"file,label\n01/mic_test_1.wav,a\n{write(tmp_path / 'private.wav', tone(9))},b")
    project = make(archive)
    project.close()
    moved = spectro.open(project.folder.rename(tmp_path / "moved"))
    assert dict(moved.problems()).keys() == {"private.wav"}
    assert set(moved.table().file) == {*NAMES, "private.wav"}
    assert moved.next_clip().path.is_relative_to(tmp_path / "moved")
    assert not list(tmp_path.rglob("outside.wav"))


def test_a_zip_past_the_limit_is_refused_before_it_is_unpacked(make, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("spectro.limits.current", spectro.limits.Limits(audio_bytes=1000))
    with pytest.raises(SourceError, match=r"all\.zip unpacks to"):
        make(shutil.make_archive(tmp_path / "all", "zip", folder), classes=AB)


def test_long_recordings_are_cut_into_windows_or_refused(make, tmp_path):
    write(tmp_path / "in" / "night.wav", np.zeros(601_000), rate=1000)
    with pytest.raises(SourceError, match="set a window length"):
        make(tmp_path / "in", classes=AB)
    table = make(tmp_path / "in", classes=AB, window_s=200, hop_s=150).table()
    assert table.start_s.tolist() == [0, 150, 300, 401]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["a"]}, "at least two classes"),
        ({"classes": ["a", "a "]}, "already a class"),
        ({"classes": "ab"}, "list of names"),
        ({"classes": AB, "group": "site"}, "no such field"),
        ({"classes": AB, "max_error": 2}, "between 0 and 1"),
        ({"classes": AB, "strategy": "best"}, "no strategy"),
        ({"classes": AB, "encoder": "big"}, "no encoder"),
    ],
)
def test_a_wrong_choice_is_named_and_leaves_nothing_behind(make, folder, tmp_path, options, message):
    with pytest.raises(spectro.SpectroError, match=message):
        make(folder, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_an_existing_project_is_refused(make, folder):
    with pytest.raises(ProjectError, match="already exists"):
        spectro.create(make(folder, classes=AB).folder, folder, classes=AB)


def test_a_moved_source_is_named_and_can_be_pointed_to_again(make, folder, tmp_path):
    project = make(folder, classes=AB)
    folder.rename(tmp_path / "elsewhere")
    with pytest.raises(ProjectError, match="no longer in"):
        project.next_clip()
    with pytest.raises(ProjectError, match="does not hold"):
        project.relocate(tmp_path)
    project.relocate(tmp_path / "elsewhere")
    assert project.next_clip().path.is_file()


def test_the_demo_can_be_certified_and_its_names_give_nothing_away(make, encoders):
    project = make(demo.Demo(), encoder="default", max_error=demo.MAX_ERROR)
    truth = [demo.demo_clip(number)[1] for number in range(demo.CLIPS)]
    while clip := project.next_clip():
        project.label(clip, truth[int(clip.file.removeprefix("demo_")[:3])])
    assert project.certificate.reviewed < 200
    assert (project.table().label != truth).mean() <= demo.MAX_ERROR
