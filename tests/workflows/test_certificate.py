import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import spectro
from benchmarks import certificate as simulated
from spectro.workflows import results
from tests.support.sounds import QUICK, review, truth

OTHER = {"low": "high", "high": "low"}


def until_audit(project, max_error=0.1):
    project.set_max_error(max_error)
    while (clip := project.next_clip()).reason != "audit":
        project.label(clip, truth(clip.file))
    return clip


@pytest.fixture
def certified(project):
    project.set_max_error(0.1)
    review(project, 200)
    return project


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    return simulated.blank_project(tmp_path_factory.mktemp("simulated") / "blank", clips=simulated.CLIPS, classes=2)


def test_the_loop_moves_from_review_to_audit_to_done(project, tmp_path):
    clip = until_audit(project)
    assert project.status().phase == "audit"
    assert project.status().answered >= 30
    assert (clip.suggestion, clip.confidence, clip.fields) == (None, None, {})
    project.export(tmp_path / "early.csv")
    review(project, 200)
    project.export(tmp_path / "done.csv")
    found = spectro.open(project.folder).certificate
    assert (found.max_error, found.confidence, found.max_wrong, found.mismatches) == (0.1, 0.95, 20, 0)
    assert "at most 10% of the labels (20 of 200)" in found.methods
    assert set(pd.read_csv(tmp_path / "early.csv").certificate) == {"not certified"}
    assert set(pd.read_csv(tmp_path / "done.csv").certificate) == {"at most 10% wrong (95% confidence)"}


def test_in_an_audit_filters_do_not_apply_and_undo_returns_to_the_same_clip(project):
    clip = until_audit(project)
    assert project.next_clip(where=("speaker", "nobody")).id == clip.id
    project.label(clip, OTHER[truth(clip.file)])
    assert project.undo().suggestion is None
    assert project.next_clip().id == clip.id


def test_nothing_shows_a_mismatch(project):
    clip, seen = until_audit(project), []
    for name in ("low", "high"):
        project.label(clip, name)
        seen.append((project.status().labels_left, project.status().lines[0], project.next_clip().id))
        project.undo()
    assert seen[0] == seen[1]


def test_a_skipped_draw_is_a_mismatch_and_has_no_label(project):
    project.skip(clip := until_audit(project))
    review(project, 200)
    assert (project.certificate.mismatches, project.certificate.unlabelled) == (1, 1)
    assert project.table().set_index("clip_id").status[clip.id] == "unsure"


def test_a_failed_audit_offers_a_bound_waits_for_more_labels_and_refunds_nothing(project):
    clean = (until_audit(project), project.status().labels_left)[1]
    for _ in range(2):
        project.label(clip := project.next_clip(), OTHER[truth(clip.file)])
    failed = project.status()
    assert (failed.phase, failed.offer.max_error) == ("review", 0.5)
    project.undo()
    project.undo()
    review(project, 2)
    until_audit(project)
    assert project.status().answered >= 1.2 * failed.answered
    assert project.status().labels_left > 1.5 * clean


def test_delivered_labels_stay_frozen_while_a_tighter_bound_is_earned(certified):
    before = certified.table()
    certified.set_max_error(0.02)
    heard = before.query("label_source == 'human'")
    for clip_id, label in zip(heard.clip_id, heard.label, strict=True):
        certified.label(clip_id, OTHER[label])
    after, model = certified.table(), before.label_source == "model"
    assert (after.predicted != after.label)[model].all()
    assert after.label[model].equals(before.label[model])
    assert certified.certificate.max_error == 0.1
    for clip_id, label in zip(heard.clip_id, heard.label, strict=True):
        certified.label(clip_id, label)
    review(certified, 200)
    assert certified.certificate.max_error == 0.02


def test_renaming_keeps_the_certificate_and_a_new_class_ends_it_visibly(certified):
    certified.rename_class("low", "deep")
    assert [bound.name for bound in certified.certificate.classes] == ["deep", "high"]
    certified.add_class("middle")
    assert certified.certificate is None
    assert "the class middle was added" in certified.status().lines[0]


def test_an_answer_that_the_audit_counted_must_be_given_again(certified):
    clip = certified.undo()
    assert certified.certificate is None
    assert [again.id for again in review(certified, 5)] == [clip.id]
    assert certified.certificate


@pytest.mark.parametrize(("max_error", "budget"), [(None, 1), (0.02, 4)])
def test_a_class_that_never_occurs_tightens_the_default_bound_only(corpus, tmp_path, max_error, budget):
    project = spectro.create(tmp_path / "p", corpus, classes=["low", "high", "rare"], max_error=max_error, **QUICK)
    review(project, 200)
    assert (project.certificate.max_wrong, project.certificate.max_error) == (budget, budget / 200)
    assert [bound.covered for bound in project.certificate.classes] == [True, True, False]
    assert "fewer than" in project.certificate.methods


def test_every_group_and_every_contradiction_is_heard_before_the_audit(corpus, tmp_path):
    files = sorted(path.name for path in corpus.iterdir())
    table = pd.DataFrame({"file": files, "who": np.arange(200) // 5, "cue": [truth(file) for file in files]})
    table.loc[[4, 90], "cue"] = table.cue[[4, 90]].map(OTHER)
    table.to_csv(tmp_path / "t.csv", index=False)
    options = {"classes": list(OTHER), "group": "who", "expected": "cue", "audio_folder": corpus}
    project = spectro.create(tmp_path / "p", tmp_path / "t.csv", **options, **QUICK)
    assert "cue" not in project.next_clip().fields
    until_audit(project)
    heard = project.table().query("label_source == 'human'")
    assert heard.who.nunique() == 40
    assert {4, 90} <= set(heard.index)


@pytest.mark.parametrize("name", simulated.SCENARIOS)
def test_a_corpus_just_over_the_limit_rarely_passes(blank, name):
    runs = 40
    wrong = sum(simulated.passes_wrongly(blank, simulated.SCENARIOS[name], seed) for seed in range(runs))
    assert wrong <= binom.ppf(0.99, runs, 0.05)


def test_the_simulation_catches_a_test_that_is_too_lenient(blank, monkeypatch):
    monkeypatch.setattr("spectro.active.audit.FIRST_STAKE", 0.5)
    scenario = simulated.SCENARIOS["a confidently wrong model"]
    assert sum(simulated.passes_wrongly(blank, scenario, seed) for seed in range(40)) > binom.ppf(0.99, 40, 0.05)


@pytest.mark.parametrize(
    ("clips", "classes", "occurring", "spread"),
    [(300, 50, 50, 0.3), (200, 3, 2, 0.3), (30, 2, 2, 0.3), (120, 2, 2, 50)],
)
def test_it_always_ends_with_a_true_certificate(tmp_path, clips, classes, occurring, spread):
    truths, random = np.arange(clips) % occurring, np.random.default_rng(0)
    folder = simulated.blank_project(tmp_path / "blank", clips=clips, classes=classes)
    trial = simulated.Trial(folder, truths, simulated.made_up_embeddings(truths, spread=spread, random=random), 0)
    for _ in range(clips):
        trial.step()
    assert trial.draw() is None
    assert trial.errors() <= results.certificate(trial.review).max_wrong
