import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import spectro
from spectro.errors import ModelError
from spectro.models.scorer import Scorer
from tests.support.sounds import QUICK, review, truth

OTHER = {"low": "high", "high": "low"}


def weights(model):
    return model.files()["model.safetensors"]


def test_a_few_labels_and_a_teacher_train_a_model_with_an_honest_card(project, corpus, brief):
    review(project, 12)
    model = project.train(brief)
    predicted = model.predict(corpus)
    assert (predicted.label == predicted.file.map(truth)).mean() > 0.97
    assert 0 < model.facts.labels.human <= 12 < model.facts.labels.model
    assert model.facts.scores is None
    assert "There is no figure" in model.files()["README.md"].decode()
    project.set_max_error(0.001)
    assert {clip.suggestion for clip in review(project, 22, order="test")} == {None}
    assert project.report().facts.scores.sampled


def test_held_out_labels_reach_neither_the_model_nor_its_teacher(project, brief):
    review(project, 12)
    state = torch.get_rng_state()
    before = weights(project.train(brief))
    assert torch.get_rng_state().equal(state)
    for _ in range(8):
        project.label(clip := project.next_clip(order="test"), OTHER[truth(clip.file)])
    assert weights(project.train(brief)) == before
    review(project, 5)
    assert weights(project.train(brief)) != before


def test_the_users_test_set_is_honoured_and_its_copies_are_not_trained_on(corpus, tmp_path):
    folder = shutil.copytree(corpus, tmp_path / "in")
    files = sorted(path.name for path in folder.iterdir())[:60]
    shutil.copy(folder / files[0], folder / f"copy{files[0]}")
    files.append(f"copy{files[0]}")
    pd.DataFrame({"file": files, "label": map(truth, files), "Split": ["Test"] * 25 + ["train"] * 36}).to_csv(
        folder / "t.csv", index=False
    )
    facts = spectro.create(tmp_path / "p", folder / "t.csv", labels="known", **QUICK).train("svm").facts
    assert (facts.held_out, facts.scores.accuracy.count, sum(facts.class_counts)) == (25, 25, 35)


def test_training_without_two_classes_says_what_to_do(project):
    with pytest.raises(ModelError, match="at least two classes"):
        project.train()
    with pytest.raises(ModelError, match="no model yet"):
        project.push_model("me/none")


def test_a_cancelled_training_leaves_the_last_round_standing(trained, brief):
    with pytest.raises(ZeroDivisionError):
        trained.train(brief, progress=lambda share, loss: 1 / (share < 0.1))
    assert trained.report().round == 1


def test_the_best_checkpoint_is_kept_and_training_stops_when_it_stalls(trained, tmp_path, monkeypatch):
    snapshots, accuracies = [], iter([0.5, 0.9, 0.6, 0.7])
    score = Scorer.probabilities
    monkeypatch.setattr(
        Scorer,
        "probabilities",
        lambda self, clips: snapshots.append(self.network.head[-1].bias.clone()) or score(self, clips),
    )
    monkeypatch.setattr("spectro.models.loop._validate", lambda *_: (next(accuracies), 1.0))
    (recipe := tmp_path / "r.toml").write_text("[schedule]\nvalidation_share = 0.2\nstop_after = 2")
    kept = trained.train(recipe).classifier.scorer.network.head[-1].bias
    assert [snapshot.equal(kept) for snapshot in snapshots[:4]] == [False, True, False, False]


def test_rounds_are_compared_on_one_test_set_and_groups_are_named_only_locally(trained):
    trained.train("svm")
    report = trained.report()
    assert [found.count for found in report.rounds.values()] == [40, 40]
    assert {"rounds", "confusion", "roc", "calibration"} <= report.plots.keys()
    [group] = report.groups
    assert f"| {group} |" in report.markdown
    assert f'"{group}"' not in trained.model().files()["results.json"].decode()


def test_a_renamed_class_follows_into_the_model_and_a_new_one_asks_for_training(trained, corpus):
    trained.rename_class("low", "deep")
    assert "p_deep" in trained.model().predict(corpus / "00_low_000.wav")
    assert trained.model().facts.scores.classes[0].name == "deep"
    trained.add_class("third")
    with pytest.raises(ModelError, match="Train again"):
        trained.model()


def test_cross_validation_ranks_recipes_without_the_held_out_clips(trained, tmp_path):
    (deaf := tmp_path / "deaf.toml").write_text("[schedule]\nmax_steps = 2\nlearning_rate = 1e-9")
    found = trained.compare(["svm", deaf], folds=3)
    assert found["svm"].count == 160
    assert found["svm"].value > 0.95 > found["deaf"].value


def test_the_time_estimate_grows_with_the_schedule(trained, tmp_path):
    (long := tmp_path / "long.toml").write_text("[schedule]\nmin_steps = 90000\nmax_steps = 0")
    assert trained.training_time_s(long) > 5 * trained.training_time_s() > 0


def test_a_field_that_gives_the_label_away_is_reported(project, trained):
    review(project, 40, order="random")
    assert [warning.split(" alone")[0] for warning in project.train("svm").facts.warnings] == ["The field said"]
    assert trained.model().facts.warnings == []


@pytest.mark.parametrize(("name", "warned"), [("cough", True), ("digits", False)])
def test_real_shortcuts_are_reported_and_no_others(real_data, tmp_path, name, warned):
    table = pd.read_csv(real_data / name / "labels.csv", dtype=str)
    table.iloc[np.random.default_rng(0).permutation(len(table))[:400]].to_csv(tmp_path / "t.csv", index=False)
    project = spectro.create(tmp_path / "p", tmp_path / "t.csv", audio_folder=real_data / name, labels="known")
    warnings = project.train("svm").facts.warnings
    assert (bool(warnings), any("field source" in warning for warning in warnings)) == (warned, warned)
