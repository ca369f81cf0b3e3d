import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from PIL import Image
from torch.nn import functional

import spectro
from spectro.errors import ModelError
from spectro.models import augment
from spectro.models.networks import cnn14
from spectro.models.pictures import Pictures
from spectro.models.pretrained import load_weights
from spectro.models.recipe import Augment, load_recipe, recipe_names
from spectro.workflows.picture_files import KINDS
from tests.support.sounds import QUICK, tone, truth, write

SPEAKER = {"age": "60", "sex": "F"}
SMALL = {"syllable": (32, 100, 0.002), "orca": (96, 150, 0.0003), "aerial": (32, 300, 0.02)}


@pytest.fixture
def small(corpus, tmp_path):
    files = sorted(path.name for path in corpus.iterdir())[::5]
    pd.DataFrame({"file": files, "label": map(truth, files), **SPEAKER}).to_csv(tmp_path / "t.csv", index=False)
    return spectro.create(tmp_path / "p", tmp_path / "t.csv", audio_folder=corpus, labels="known", **QUICK)


def toml(tmp_path, text):
    (path := tmp_path / "mine.toml").write_text(text)
    return path


@pytest.mark.parametrize(
    ("name", "shape"),
    [("syllable", (3, 224, 224)), ("orca", (3, 288, 432)), ("strings", (1, 128, 517)), ("aerial", (1, 480, 640)),
     ("voice", (1, 80, 401)), ("voice-speaker", (1, 40, 401)), ("voice-both", (1, 120, 401)),
     ("voice-cnn14", (1, 64, 401))],
)  # fmt: skip
def test_each_study_has_its_published_input(name, shape):
    settings = load_recipe(name).input
    pictures = Pictures(settings.model_copy(update={"window_s": settings.window_s or 1.0}))
    frames = pictures.frames(tone(200, 1, settings.rate), SPEAKER)
    assert pictures.finish(pictures.window(frames, 0)[None].float()).shape == (1, *shape)


def test_the_speaker_rows_hold_age_the_spread_of_f0_sex_and_f0():
    pictures = Pictures(load_recipe("voice-both").input)
    [[picture]] = pictures.finish(pictures.frames(tone(200, 4), SPEAKER).values[None].float())
    assert picture[:20, :133].unique().tolist() == [pytest.approx(0.6, abs=1e-3)]
    assert picture[:20, 133:268].max() < 0.05
    assert picture[:20, 268:].unique().tolist() == [1]
    assert picture[20:40, 10:-10].numpy() == pytest.approx(200 / 500, abs=0.01)
    with pytest.raises(ModelError, match="needs the fields age"):
        pictures.frames(tone(200, 4), {"age": "old", "sex": "F"})


@pytest.mark.parametrize("name", [name for name in recipe_names() if name != "voice-cnn14"] + ["svm+transfer"])
def test_every_recipe_learns_and_gives_the_same_answers_when_reloaded(small, corpus, tmp_path, name):
    # Small pictures and a short schedule, to be quick.
    size, steps, rate = SMALL.get(name, (0, 40, 0.002))
    changes = f"[input]\nheight = {size}\nwidth = {size}\nwindow_s = 0.6\n{'mel_bands = 48' * bool(size)}\n"
    changes += f"[network]\ndropout = 0.0\n[schedule]\nmax_steps = {steps}\nbatch_size = 8\nlearning_rate = {rate}"
    model = small.train(toml(tmp_path, f'base = "{name}"\n{changes}') if "+" not in name else name)
    files = sorted(corpus.iterdir())[1::10]
    predicted = model.predict(files, fields=SPEAKER)
    model.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(spectro.load_model(tmp_path / "saved").predict(files, fields=SPEAKER), predicted)
    if name != "voice-speaker":  # These beeps are above any voice's F0, so that one has nothing to learn from.
        assert (predicted.label == predicted.file.map(truth)).mean() >= 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[schedule]\nlearningrate = 1", "no key schedule.learningrate. Did you mean schedule.learning_rate"),
        ("epochs = 3", "Did you mean schedule.epochs"),
        ("[schedule]\nepochs = -1", "schedule.epochs.*greater than 0"),
        ('[network]\nname = "big"', "network.name.*spiranet"),
        ('base = "best"', "no recipe 'best'"),
        ('base = "mine.toml"', "built on itself"),
        ("[input", "not valid TOML"),
        ('members = ["svm"]', "two or more"),
    ],
)
def test_a_wrong_toml_file_gets_a_clear_error(tmp_path, text, message):
    with pytest.raises(ModelError, match=message):
        load_recipe(toml(tmp_path, text))


def test_noise_is_mixed_in_repeatably_and_its_folder_is_not_published(small, corpus, tmp_path):
    write(tmp_path / "hum/noise.wav", tone(2000, 2))
    model = small.train(toml(tmp_path, '[augment]\nnoise_folder = "hum"\n[schedule]\nmax_steps = 5'))
    files = sorted(corpus.iterdir())[:3]
    model.save(tmp_path / "saved")
    loaded = spectro.load_model(tmp_path / "saved")
    np.testing.assert_allclose(loaded.predict(files[::-1]).p_low[::-1], model.predict(files).p_low, atol=1e-5)
    loaded.classifier.scorer.pictures.noise = torch.zeros(64, 0)
    assert not np.allclose(loaded.predict(files).p_low, model.predict(files).p_low, atol=1e-5)
    assert not any(str(tmp_path).encode() in content for content in model.files().values())


def test_class_weights_shift_the_answers(small, corpus, tmp_path):
    shares = []
    for name in ("low", "high"):
        recipe = toml(tmp_path, f"[schedule]\nmax_steps = 8\nclass_weights = {{ {name} = 50.0 }}")
        shares.append(small.train(recipe).predict(corpus).p_low.mean())
    assert shares[0] > shares[1] + 0.1


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_mixing_moves_targets_as_much_as_pictures(kind):
    torch.manual_seed(1)
    windows = torch.stack([torch.zeros(20, 30), torch.ones(20, 30)])
    mixed, targets = augment.mix(windows, torch.eye(2), Augment(mix=(kind,), mix_probability=1, mix_alpha=5))
    assert 0 < targets[0, 1] < 1
    assert mixed.mean((1, 2)).tolist() == pytest.approx(targets[:, 1].tolist(), abs=1e-5)
    assert len(mixed[0].unique()) == (1 if kind == "mixup" else 2)


def test_masking_changes_one_band_of_time_and_one_of_frequency():
    torch.manual_seed(0)
    hidden = augment.mixture_masking(torch.stack([torch.zeros(3, 80, 90), torch.ones(3, 80, 90)]), 1.0)[0]
    assert hidden.unique().tolist() == [0, 0.5]
    ramp = torch.arange(7200.0).reshape(1, 80, 90)
    for changed in (hidden[0] != 0, (augment.distort(ramp, Augment(spec_augment=0.3)) != ramp)[0]):
        assert changed.any()
        assert changed.equal(changed.all(1)[:, None] | changed.all(0))


def test_cnn14_computes_what_weights_of_the_published_layout_do(tmp_path, hub):
    torch.manual_seed(0)
    weights = {
        "fc1.weight": torch.randn(2048, 2048) / 45,
        "fc1.bias": torch.randn(2048),
        "fc_audioset.weight": torch.zeros(527, 2048),
    }
    sizes, norms = (1, 64, 128, 256, 512, 1024, 2048), {"bn0": 64}
    for block in range(1, 7):
        for layer, inputs in ((1, sizes[block - 1]), (2, sizes[block])):
            weights[f"conv_block{block}.conv{layer}.weight"] = (
                torch.randn(sizes[block], inputs, 3, 3) / (4 * inputs) ** 0.5
            )
            norms[f"conv_block{block}.bn{layer}"] = sizes[block]
    parts = ("running_mean", "running_var", "weight", "bias")
    weights |= {f"{name}.{part}": torch.rand(size) + 0.5 for name, size in norms.items() for part in parts}
    safetensors.torch.save_file(weights, tmp_path / "cnn14.safetensors")
    network, picture = cnn14((1, 64, 96), 2).eval(), torch.randn(1, 1, 64, 96)
    load_weights(network, str(tmp_path / "cnn14.safetensors"))

    def norm(values, name):
        return functional.batch_norm(values, *(weights[f"{name}.{part}"] for part in parts))

    values = norm(picture.permute(0, 2, 3, 1), "bn0").permute(0, 3, 2, 1)  # The paper's layout is (time, frequency).
    for block in range(1, 7):
        for layer in (1, 2):
            values = functional.conv2d(values, weights[f"conv_block{block}.conv{layer}.weight"], padding=1)
            values = norm(values, f"conv_block{block}.bn{layer}").relu()
        values = functional.avg_pool2d(values, 2 if block < 6 else 1)
    expected = functional.linear(
        values.mean(3).amax(2) + values.mean((2, 3)), weights["fc1.weight"], weights["fc1.bias"]
    )
    torch.testing.assert_close(network.head[:3](network.blocks(picture)), expected, rtol=1e-3, atol=1e-2)
    hub.put("model", "lab/other", {"model.safetensors": safetensors.torch.save({"bn0.weight": torch.ones(64)})})
    with pytest.raises(ModelError, match="lab/other does not fit"):
        load_weights(network, "lab/other")


def test_the_five_kinds_of_picture_are_written_as_different_png_files(corpus, tmp_path):
    project, seen = spectro.create(tmp_path / "p", corpus, classes=["a", "b"], limit=1, **QUICK), set()
    for kind in KINDS:
        assert project.write_pictures(tmp_path / kind, kind=kind) == 1
        with Image.open(tmp_path / kind / f"{project.table().clip_id[0]}.png") as image:
            assert (image.size, image.mode) == ((432, 288), "L" if kind == "psd-grey" else "RGB")
            seen.add(image.tobytes())
    assert len(seen) == 5
