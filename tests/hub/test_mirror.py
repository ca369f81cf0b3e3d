"""A project in a zip or a team's repo."""

import json
import shutil
import time
import zipfile

import pytest

import spectro
from spectro.errors import HubError, ProjectError, SourceError
from spectro.store.events import Answered
from spectro.store.store import Store
from spectro.workflows import packing
from spectro.workflows.desk import Desk, Exchange, Seat
from spectro.workflows.syncing import Sync
from tests.support.commands import run
from tests.support.hub import TOKEN
from tests.support.sounds import PITCHES, beep, review, write


def push(project, name):
    packing.push_project(Store(project.folder), name, progress=lambda share: None)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_packed_project_opens_whole_without_its_source_and_names_no_local_path(project, brief, corpus, tmp_path):
    project.set_max_error(0.1)
    review(project, 200)
    project.train(brief)
    run("pack", project.folder, tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert not any(str(corpus.parent).encode() in archive.read(name) for name in archive.namelist())
    run("restore", tmp_path / "back", tmp_path / "all.zip")
    back = spectro.open(tmp_path / "back")
    assert back.table().equals(project.table())
    assert back.certificate == project.certificate
    assert back.model().predict(corpus).equals(project.model().predict(corpus))
    assert back.next_clip(order="random").path.is_relative_to(back.folder)
    with pytest.raises(SourceError, match="is a whole project"):
        spectro.create(tmp_path / "other", tmp_path / "all.zip")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("spectro-project.json", lambda text: json.dumps(json.loads(text) | {"format_version": 99}), "newer spectro"),
        ("corpus.json", lambda text: text[:-9], "is damaged"),
        (
            "log/000000.jsonl",
            lambda text: text + b'{"type": "answered", "clip": "0", "answer": "broken"}',
            "is damaged",
        ),
    ],
)
def test_a_newer_or_damaged_one_is_refused_and_leaves_nothing(project, tmp_path, name, change, message):
    project.pack(tmp_path / "good.zip")
    with zipfile.ZipFile(tmp_path / "good.zip") as good, zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
        for member in good.namelist():
            bad.writestr(member, change(good.read(member)) if member == name else good.read(member))
    with pytest.raises(ProjectError, match=message):
        spectro.restore(tmp_path / "new" / "p", tmp_path / "bad.zip")
    assert not list((tmp_path / "new").iterdir())


def test_two_servers_that_overlap_keep_each_others_labels_also_when_the_log_is_folded(
    project, hub, tmp_path, monkeypatch
):
    monkeypatch.setattr("spectro.hub.mirror.FOLD_AT", 3)
    monkeypatch.setattr("spectro.hub.mirror.PART_BYTES", 10**6)
    push(project, "me/overlap")
    other, clips = spectro.restore(tmp_path / "other", "me/overlap"), project.table().clip_id
    assert list((other.folder / "cache").iterdir())
    syncs = [Sync(copy.folder, "me/overlap", token=TOKEN, every_s=0.05) for copy in (project, other)]
    for number in range(12):
        (project, other)[number % 2].label(clips[number], "low")
        time.sleep(0.08)
    for sync in syncs:
        sync.close()
    assert spectro.restore(tmp_path / "last", "me/overlap").status().answered == 12
    assert sum(name.startswith("log/") for name in hub.repos["dataset", "me/overlap"].files) <= 4


def test_a_sync_outlasts_faults_and_sends_nothing_to_a_repo_that_was_made_public(project, hub, tmp_path):
    push(project, "me/shaky")
    repo, sync = hub.repos["dataset", "me/shaky"], Sync(project.folder, "me/shaky", token=TOKEN, every_s=0.05)
    repo.private, commits = False, len(repo.commits)
    review(project, 2)
    wait_until(lambda: "is public" in sync.fault)
    assert len(repo.commits) == commits
    hub.faults += [("/commit/", status) for status in (429, 502, "cut", "mute")]
    repo.private = True
    review(project, 1)
    wait_until(lambda: sync.revision == len(Store(project.folder).events()))
    assert not hub.faults
    sync.close()
    assert spectro.restore(tmp_path / "after", "me/shaky").table().equals(project.table())


def test_recordings_that_are_added_follow_and_another_project_is_kept_out(project, trained, hub, tmp_path):
    push(project, "me/growing")
    project.add(write(tmp_path / "more/09_high_900.wav", beep(PITCHES["high"], 900)).parent)
    push(project, "me/growing")
    shutil.rmtree(tmp_path / "more")
    assert sum(spectro.restore(tmp_path / "after", "me/growing").release().facts.splits.values()) == 201
    with pytest.raises(HubError, match="another project"):
        push(trained, "me/growing")
    with pytest.raises(HubError, match="other work"):
        project.push_dataset("me/growing", replace=True)


def test_a_class_that_was_lost_with_the_disk_returns_with_the_pages_answers(project, hub):
    push(project, "me/classes")
    sync = Sync(project.folder, "me/classes", token=TOKEN)
    answer = Answered(clip=project.table().clip_id[0], answer="label", classes=["lost"])
    reply = Desk(project.live(), sync).exchange(
        Exchange(page="1", events=[answer], classes={"lost": "mid"}), Seat("ann")
    )
    assert reply["safe"] < reply["revision"]
    sync.close()
    assert project.table().label[0] == "mid"
