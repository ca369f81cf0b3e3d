import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectro
from spectro.errors import AudioError, ModelError
from spectro.models.splits import split_by_group, split_by_time
from tests.support.sounds import PITCHES, RATE, beep, truth, write


@pytest.fixture
def saved(trained, tmp_path):
    trained.model().save(tmp_path / "saved")
    return tmp_path / "saved"


def test_a_prediction_is_a_table_and_one_bad_file_does_not_stop_it(trained, corpus, tmp_path):
    model, good = trained.model(), sorted(corpus.iterdir())[:3]
    assert list(model.predict(good)) == ["file", "label", "confidence", "p_low", "p_high"]
    (tmp_path / "bad.wav").touch()
    table = model.predict([good[0], tmp_path / "bad.wav", good[2]])
    assert table.label.isna().tolist() == [False, True, False]
    assert table.label[2] == truth(good[2])
    assert "0 bytes" in table.problem[1]
    with pytest.raises(AudioError, match=r"bad\.wav"):
        model.predict(tmp_path / "bad.wav")


def test_another_rate_gives_the_same_answer(trained, tmp_path):
    files = [write(tmp_path / f"{rate}.flac", beep(PITCHES["high"], 0, rate=rate), rate) for rate in (22_050, 48_000)]
    assert trained.model().predict(files).label.tolist() == ["high", "high"]


def test_a_long_recording_gets_a_timeline_and_the_mean_of_its_windows(trained, tmp_path):
    path = write(
        tmp_path / "long.wav",
        np.concatenate([beep(PITCHES["low" if n < 9 else "high"], n, at_s=0.2) for n in range(12)]),
    )
    model = trained.model()
    timeline = model.timeline(path)
    assert set(timeline.query("start_s < 4.5").label) == {"low"}
    assert set(timeline.query("start_s > 5.5").label) == {"high"}
    assert model.predict(path).p_low[0] == pytest.approx(timeline.p_low.mean())


@pytest.mark.parametrize("name", PITCHES)
def test_grad_cam_finds_a_planted_cue_on_true_axes(trained, tmp_path, name):
    found = trained.model().explain(write(tmp_path / "a.wav", beep(PITCHES[name], 3, seconds=2, at_s=1.3)))
    row, column = np.unravel_index(found.heat.argmax(), found.heat.shape)
    assert found.label == name
    assert found.times_s[column] == pytest.approx(1.375, abs=0.12)
    assert 0.55 < found.frequencies_hz[row] / PITCHES[name] < 1.8


def test_the_cards_examples_run_as_written_and_agree(saved, tmp_path):
    write(saved / "clip.wav", beep(1500, 0), RATE)
    with_spectro, without = re.findall(r"```python\n(.*?)```", (saved / "README.md").read_text(), re.DOTALL)
    unloaded = "\nimport sys; assert not {'gradio', 'datasets', 'transformers', 'librosa'} & sys.modules.keys()"
    assert "p_high" in subprocess.check_output([sys.executable, "-c", with_spectro + unloaded], cwd=saved, text=True)
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import sys; sys.modules['spectro'] = None\n{without}"], cwd=saved, text=True
    )
    expected = spectro.load_model(saved).predict(saved / "clip.wav").p_low[0]
    assert json.loads(printed.replace("'", '"'))["low"] == pytest.approx(expected, abs=1e-6)


def test_saving_replaces_a_model_but_never_other_files(trained, saved, tmp_path):
    (saved / "notes.txt").write_text("mine")
    trained.model().save(saved)
    assert (saved / "notes.txt").read_text() == "mine"
    with pytest.raises(ModelError, match="not a saved model"):
        trained.model().save(tmp_path)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"format_version": 99}', "newer spectro"),
        ("config.json", "{}", "not a spectro model"),
        ("model.safetensors", "x", "damaged"),
    ],
)
def test_a_model_that_cannot_be_loaded_says_why(saved, file, content, message):
    (saved / file).write_text(content)
    with pytest.raises(ModelError, match=message):
        spectro.load_model(saved)
    shutil.rmtree(saved)
    with pytest.raises(ModelError, match="missing"):
        spectro.load_model(saved)


@given(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=60), st.integers(0, 9))
def test_no_group_is_on_both_sides(groups, seed):
    held = split_by_group(groups, seed=seed)
    assert not set(np.array(groups)[held]) & set(np.array(groups)[~held])
    assert held.any() == (len(set(groups)) > 1)
    assert held.mean() <= 0.5


@given(st.integers(0, 20))
def test_overlapping_windows_of_one_recording_keep_a_gap(seed):
    starts = np.arange(400) * 0.5
    split = split_by_time(starts, starts + 2, seed=seed)
    assert np.abs(starts[split.train, None] - starts[split.test]).min() >= 3


def test_neighbouring_windows_merge_into_events(trained, tmp_path):
    names = ["low"] * 5 + ["high"] * 5 + ["low"] * 5
    path = write(
        tmp_path / "long.wav", np.concatenate([beep(PITCHES[name], n, at_s=0.2) for n, name in enumerate(names)])
    )
    events = trained.model().events(path)
    assert events.label.tolist() == ["low", "high", "low"]
    assert events.start_s.tolist() == pytest.approx([0, 3, 6], abs=0.31)
    assert events.duration_s.sum() == pytest.approx(9)
    assert trained.model().events(path, ignore=["low"]).label.tolist() == ["high"]
