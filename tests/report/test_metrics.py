import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from spectro.report.intervals import sample_weights, weighted_share
from spectro.report.metrics import measure
from spectro.report.shortcuts import shortcut_warnings


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_are_scikit_learns(weighted):
    random = np.random.default_rng(0)
    truth = random.integers(4, size=300)
    probabilities = (random.dirichlet(np.ones(4), 300) + 0.3 * np.eye(4)[truth]).round(1) / 1.3  # With ties.
    weights = random.uniform(1, 9, 300) if weighted else np.ones(300)
    predicted, found = probabilities.argmax(1), measure(probabilities, truth, weights, np.eye(4))
    given = {"y_true": truth, "y_pred": predicted, "sample_weight": weights}
    assert found["accuracy"].value == pytest.approx(metrics.accuracy_score(**given))
    np.testing.assert_allclose(found["confusion"], metrics.confusion_matrix(**given))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(**given)
    assert [row.value for row in found["precision"] + found["recall"]] + found["f1"] == pytest.approx(
        [*precision, *recall, *f1]
    )
    for average in ("macro", "weighted"):
        assert list(found[average].values()) == pytest.approx(
            metrics.precision_recall_fscore_support(**given, average=average)[:3]
        )
    for label in range(4):
        assert found["auc"][label] == pytest.approx(
            metrics.roc_auc_score(truth == label, probabilities[:, label], sample_weight=weights)
        )
        assert found["specificity"][label].value == pytest.approx(
            metrics.recall_score(truth != label, predicted != label, sample_weight=weights)
        )


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    found = measure(np.tile([0.9, 0.1, 0.0], (10, 1)), np.array([0] * 6 + [1] * 4), np.ones(10), np.eye(3))
    assert found["calibration_error"] == pytest.approx(0.3)
    assert (found["recall"][2], found["f1"][2], found["auc"][2]) == (None, None, None)


def test_the_interval_is_wilsons():
    found = weighted_share(np.arange(50) < 43, np.ones(50))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(43, 50).proportion_ci(method="wilson")))


def test_weights_undo_the_bias_of_actively_chosen_clips():
    rows = np.arange(1000)
    right, chosen, drawn = rows >= 50, rows < 100, rows >= 970
    assert weighted_share(right, sample_weights(rows >= 0, chosen | drawn, drawn)).value == pytest.approx(0.95)
    assert sample_weights(rows >= 0, chosen | (rows >= 995), rows >= 995) is None


def test_only_a_column_that_really_predicts_the_label_is_a_shortcut():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=400)
    columns = {
        "device": labels ^ (random.random(400) < 0.1),
        "length": labels + random.random(400),
        "id": np.arange(400),
        "site": random.integers(30, size=400),
    }
    warnings = shortcut_warnings({name: values.astype(str) for name, values in columns.items()}, labels, accuracy=0.95)
    assert [warning.split()[0] for warning in warnings] == ["device", "length"]
