import shutil

import numpy as np
import pandas as pd
import pytest

import spectro
from spectro.active.strategies import STRATEGIES
from spectro.encoders.embedder import Embedder
from spectro.errors import ProjectError
from tests.support.sounds import QUICK, beep, beeps, review, truth, write

CLASSES = ["low", "high"]


def row_of(project, clip):
    return project.table().set_index("clip_id").loc[clip.id]


def test_a_few_labels_label_the_corpus(project):
    clips = review(project, 12)
    table = project.table()
    assert [clip.reason for clip in clips[:4]] == ["random"] * 4
    assert clips[0].suggestion is None
    assert "doubt" in {clip.reason for clip in clips}
    assert table.label_source.value_counts().to_dict() == {"model": 188, "human": 12}
    assert (table.label == table.file.map(truth)).all()


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_few_labels_never_give_certainty(project, count):
    review(project, count)
    assert project.table().confidence.max() < 1 - 0.1 / count**2
    assert "Too early" in project.status().lines[0]


def test_a_seed_repeats_also_across_a_restart(project, embedded, tmp_path):
    straight = review(project, 24)
    folder = shutil.copytree(embedded, tmp_path / "again")
    in_parts = review(spectro.open(folder), 11) + review(spectro.open(folder), 13)
    assert [clip.id for clip in in_parts] == [clip.id for clip in straight]
    assert not (folder / "models").exists()


@pytest.mark.parametrize("order", STRATEGIES)
def test_every_strategy_drives_the_loop(project, order):
    assert len({clip.id for clip in review(project, 15, order=order)}) == 15


def test_undo_returns_to_the_same_clips(project):
    first, second = review(project, 8)[-2:]
    assert (project.undo().id, project.undo().id) == (second.id, first.id)
    assert row_of(project, first).label_source == "model"
    assert [clip.id for clip in review(project, 2)] == [first.id, second.id]
    assert project.undo(reviewer="somebody else") is None


def test_undoing_a_correction_brings_back_the_earlier_label(project):
    [clip] = review(project, 1)
    project.mark_broken(clip)
    assert row_of(project, clip).status == "broken"
    assert pd.isna(row_of(project, clip).label)
    project.undo()
    assert row_of(project, clip).label == truth(clip.file)


def test_a_skipped_clip_returns_once_last_and_is_then_unsure(corpus, tmp_path):
    project = spectro.create(tmp_path / "p", corpus, classes=CLASSES, limit=10, **QUICK)
    project.skip(skipped := project.next_clip())
    assert skipped.id not in {clip.id for clip in review(project, 9)}
    assert project.next_clip().id == skipped.id
    project.skip(skipped)
    assert project.next_clip() is None
    assert row_of(project, skipped).status == "unsure"


def test_reviewers_get_different_clips(project):
    assert len({project.next_clip(reviewer=name).id for name in "abca"}) == 3


def test_filters_narrow_the_queue(project):
    review(project, 12)
    assert {clip.fields["speaker"] for clip in review(project, 4, where=("speaker", "03"))} == {"03"}
    assert {clip.suggestion for clip in review(project, 4, predicted="high")} == {"high"}
    low = project.table().confidence.median()
    assert all(clip.confidence >= low for clip in review(project, 3, confidence=(low, 1)))
    assert project.next_clip(where=("speaker", "nobody")) is None


def test_a_wrong_label_is_refused_and_nothing_is_stored(project):
    clip = project.next_clip()
    with pytest.raises(ProjectError, match=r"no class 'mid'.*low, high"):
        project.label(clip, "mid")
    with pytest.raises(ProjectError, match="at least one"):
        project.label(clip, [])
    assert project.status().answered == 0


def test_classes_can_be_added_renamed_and_merged(project):
    clips = review(project, 10)
    project.add_class("shrill")
    project.label(clips[0], ["shrill"])
    project.rename_class("low", "deep")
    project.merge_classes("shrill", "high")
    assert project.classes == ["deep", "high"]
    assert row_of(project, clips[0]).label == "high"
    assert set(project.table().label) == {"deep", "high"}


def imported(corpus, tmp_path, wrong, **options):
    files = sorted(path.name for path in corpus.iterdir())
    labels = [CLASSES[(truth(file) == "high") ^ (number in wrong)] for number, file in enumerate(files)]
    pd.DataFrame({"file": files, "label": labels}).to_csv(tmp_path / "t.csv", index=False)
    return spectro.create(tmp_path / "p", tmp_path / "t.csv", audio_folder=corpus, **QUICK | options), files


def test_doubtful_imported_labels_come_up_first_and_the_model_never_replaces_one(corpus, tmp_path):
    project, files = imported(corpus, tmp_path, wrong={3, 77, 150})
    table = project.table()
    assert set(table.file[table.label != table.predicted]) == {files[3], files[77], files[150]}
    assert {files[3], files[77], files[150]} <= {clip.file for clip in review(project, 5)}


def test_known_labels_are_never_queued(corpus, tmp_path):
    project, _ = imported(corpus, tmp_path, wrong={3}, labels="known")
    assert project.next_clip() is None
    assert project.certificate is None


def test_silence_outliers_and_their_like_come_up_before_the_audit(tmp_path):
    folder, random = beeps(tmp_path / "in", 200), np.random.default_rng(0)
    for number in range(3):
        write(folder / f"00_broken_s{number}.wav", random.normal(0, 0.004 * number, 9600))
    for number in range(5):
        write(
            folder / f"00_broken_c{number}.wav", beep(0, number) + random.normal(0, 0.3, 9600) * np.hanning(9600) ** 8
        )
    project = spectro.create(tmp_path / "p", folder, classes=CLASSES, max_error=0.1, **QUICK)
    while (clip := project.next_clip()).reason != "audit":
        project.mark_broken(clip) if truth(clip.file) == "broken" else project.label(clip, truth(clip.file))
    assert (project.table().status == "broken").sum() == 8
    assert project.status().answered < 60


def test_embedding_resumes_after_a_stop_and_a_damaged_cache_is_rebuilt(corpus, tmp_path, monkeypatch):
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, spans, hearing: embedded.append(len(spans)) or embed(self, spans, hearing)
    )
    project = spectro.create(tmp_path / "p", corpus, classes=CLASSES, **QUICK)
    with pytest.raises(ZeroDivisionError):
        project.embed(lambda done, total: 1 / 0)
    review(spectro.open(project.folder), 10)
    before = spectro.open(project.folder).table()
    assert sum(embedded) == 200
    [cached] = (project.folder / "cache").rglob("views-*")
    cached.write_bytes(cached.read_bytes()[:999])
    assert spectro.open(project.folder).table().equals(before)


@pytest.mark.parametrize("embedded_first", [False, True])
def test_a_recording_that_vanishes_does_not_stop_the_corpus(tmp_path, embedded_first):
    project = spectro.create(tmp_path / "p", beeps(tmp_path / "in", 12), classes=CLASSES, **QUICK)
    if embedded_first:
        project.embed()
    (tmp_path / "in/03_high_003.wav").unlink()
    assert len(review(project, 20)) == 11
    for opened in (project, spectro.open(project.folder)):
        assert opened.table().set_index("file").status["03_high_003.wav"] == "unreadable"


def test_the_cnn_alone_can_drive_the_loop(corpus, tmp_path):
    project = spectro.create(
        tmp_path / "p", corpus, classes=CLASSES, limit=60, learner="cnn", retrain_every=10, **QUICK
    )
    clips = review(project, 13)
    assert [clip.suggestion is None for clip in clips] == [True] * 10 + [False] * 3
    assert not (project.folder / "cache").exists()
    assert (project.table().label == project.table().file.map(truth)).mean() > 0.9


def test_clips_on_which_the_learners_disagree_join_the_queue(project, brief):
    clips = review(project, 10)
    project.train(brief)
    for clip in clips:  # The fast learner now holds the opposite of the CNN.
        project.label(clip, CLASSES[truth(clip.file) == "low"])
    assert "disagreement" in {clip.reason for clip in review(project, 5)}
