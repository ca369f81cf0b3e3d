import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import spectro
from spectro.errors import ProjectError
from tests.support import children, victims
from tests.support.sounds import QUICK, beep, beeps, review, write


def test_a_full_disk_gets_messages_loses_nothing_and_work_goes_on_after_it(project, corpus, tmp_path):
    review(project, 12)
    (out := tmp_path / "out").mkdir()
    (out / "labels.csv").write_text("the last export")
    spectro.create(out / "unembedded", corpus, classes=["a", "b"], limit=4, **QUICK)
    messages = children.rest_of(children.start(victims.on_a_full_disk, project.folder, out, "svm")[1])
    assert len(messages) == 6
    assert all("cannot be" in message for message in messages), messages
    assert sorted(path.name for path in out.iterdir()) == ["labels.csv", "unembedded"]
    assert (out / "labels.csv").read_text() == "the last export"
    assert (project.status().answered, list(project.folder.glob("models/*"))) == (13, [])


def test_a_source_that_cannot_be_written_to_is_only_read():
    with tempfile.TemporaryDirectory() as shared:  # Another user cannot enter pytest's own folder.
        Path(shared).chmod(0o777)
        source = beeps(Path(shared, "in"), 8)
        source.chmod(0o555)
        refusal, answered = children.rest_of(children.start(victims.as_nobody, source, Path(shared, "p"))[1])
        assert "Nothing can be saved" in refusal
        assert (answered, len(list(source.iterdir()))) == (1, 8)


@pytest.mark.parametrize("name", ["state.*", "views-*", "*"])
@pytest.mark.parametrize("damage", [None, lambda data: data[:100], lambda data: data[:-900] + bytes(64) + data[-836:]])
def test_a_deleted_or_corrupt_cache_is_made_again(project, name, damage):
    review(project, 10)
    before = project.table()
    for path in project.folder.glob(f"cache/*/{name}"):
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    after = spectro.open(project.folder).table()
    assert after.label.equals(before.label)
    assert (after.confidence - before.confidence).abs().max() < 0.01


@pytest.mark.parametrize("embedded_first", [False, True])
def test_a_recording_that_was_changed_is_not_played_labelled_or_published_until_it_is_back(tmp_path, embedded_first):
    project = spectro.create(tmp_path / "p", beeps(tmp_path / "in", 12), classes=["low", "high"], **QUICK)
    if embedded_first:
        project.embed()
    original = (path := tmp_path / "in/03_high_003.wav").read_bytes()
    write(path, beep(500, 77))
    assert path.name not in {clip.file for clip in review(project, 6)}
    again = spectro.open(project.folder)
    assert again.table().set_index("file").status[path.name] == "unreadable"
    assert again.problems() == [(path.name, "it has been moved, changed or damaged since")]
    assert sum(again.release().facts.splits.values()) == 11
    path.write_bytes(original)
    assert spectro.open(project.folder).table().set_index("file").label[path.name] == "high"


def test_two_processes_embed_and_label_one_project_at_once(corpus, tmp_path):
    project = spectro.create(tmp_path / "p", corpus, classes=["low", "high"], max_error=0.001, **QUICK)
    pipes = [children.start(victims.label, project.folder, name, 40)[1] for name in ("ann", "benny")]
    assert [len(children.rest_of(pipe)) for pipe in pipes] == [41, 41]
    assert project.agreement().reviewers == {"ann": 40, "benny": 40}
    assert len(list(project.folder.glob("cache/*/views-*"))) == 1


def test_a_project_of_a_newer_format_is_refused_and_left_as_it_is(embedded, tmp_path):
    file = shutil.copytree(embedded, tmp_path / "p") / "project.sqlite"
    with closing(sqlite3.connect(file)) as database:
        database.executescript("PRAGMA user_version = 99; ALTER TABLE clips RENAME TO sounds;")
    before = file.read_bytes()
    with pytest.raises(ProjectError, match=r"newer spectro \(format 99"):
        spectro.open(file.parent)
    assert file.read_bytes() == before
