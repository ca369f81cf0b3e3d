import numpy as np
import pytest
import torch
import transformers

import spectro
from spectro.audio.span import Hearing, Span
from spectro.encoders.catalogue import fetch
from spectro.encoders.embedder import Embedder
from spectro.encoders.integers import in_integers
from spectro.encoders.pieces import Batch, Piece
from spectro.encoders.pooling import pool_states
from spectro.encoders.pretrained import Pretrained
from spectro.errors import EncoderError
from spectro.hardware import has_bf16
from tests.support.sounds import RATE, beep, review, write

TOLERANCE = 0.3 if has_bf16() else 0.02
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.mark.parametrize("quick", [False, True])
def test_an_embedding_depends_on_its_clip_alone(encoders, tmp_path, quick):
    lengths = [0.6, 0.6, 0.3, 2, 0.6]
    spans = [Span(write(tmp_path / f"{n}.wav", beep(300 * (n + 1), n, seconds=s))) for n, s in enumerate(lengths)]
    spans += [Span(write(tmp_path / "long.wav", np.tile(beep(900, 0), 60))), Span(tmp_path / "gone.wav")]
    embedder = Embedder("default", quick=quick)
    together = embedder.embed(spans, Hearing())
    tolerance = max(TOLERANCE, 0.17 * embedder.integers)
    assert together.failed.tolist() == [False] * 6 + [True]
    for row, span in enumerate(spans):
        for name, values in embedder.embed([span], Hearing()).parts.items():
            assert np.isfinite(values).all()
            np.testing.assert_allclose(values[0], together.parts[name][row], atol=tolerance)


def test_integer_layers_stay_near_the_exact_ones(encoders, tmp_path):
    spans = [Span(write(tmp_path / f"{n}.wav", beep(500 * (n + 1), n))) for n in range(4)]
    embedders = Embedder("default"), Embedder("default", quick=True)
    exact, quick = (embedder.embed(spans, Hearing()).parts for embedder in embedders)
    for name in (name for name in exact if "net" in name):
        error = np.linalg.norm(quick[name].astype(float) - exact[name]) / np.linalg.norm(exact[name].astype(float))
        assert error < 0.15, name
        assert (error > 0.001) == embedders[1].integers, name


def test_an_integer_layer_takes_bf16_without_overflow():
    layer = torch.nn.Conv2d(32, 32, 1, bias=False)
    torch.nn.init.dirac_(layer.weight)
    values = torch.linspace(1, 2, 128).view(-1, 1, 1, 1).repeat(1, 32, 2, 2).bfloat16()
    np.testing.assert_allclose(in_integers(torch.nn.Sequential(layer))(values), values.float(), rtol=0.01)


def test_whisper_gives_the_hidden_states_of_transformers_own_forward_pass(encoders):
    folder, samples = (
        fetch("openai/whisper-tiny"),
        np.random.default_rng(0).normal(0, 0.2, 30 * RATE).astype(np.float32),
    )
    batch = Batch.of([Piece(samples, 0, len(samples), 3200)], torch.device("cpu"))
    features = transformers.WhisperFeatureExtractor()(samples, sampling_rate=RATE, return_tensors="pt")
    with torch.inference_mode():
        ours = Pretrained("whisper", folder).encoder("net", torch.device("cpu"))(batch)
        states = transformers.WhisperModel.from_pretrained(folder).encoder(
            features.input_features, output_hidden_states=True
        )
    theirs = pool_states("net", states.hidden_states[1:], batch)
    for name in ("texture/net-1/mean", "content/net-3/thirds"):
        np.testing.assert_allclose(ours[name], theirs[name], atol=TOLERANCE + 0.03)


@pytest.mark.parametrize("kind", ["ast", "wav2vec2"])
def test_a_tiny_random_encoder_plugs_in_from_a_folder_and_from_the_hub(kind, corpus, hub, tmp_path):
    torch.manual_seed(0)
    if kind == "ast":
        transformers.ASTModel(transformers.ASTConfig(max_length=128, **SMALL)).save_pretrained(tmp_path / kind)
        transformers.ASTFeatureExtractor(max_length=128).save_pretrained(tmp_path / kind)
    else:
        transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=[16] * 7, **SMALL)).save_pretrained(
            tmp_path / kind
        )
    hub.put("model", f"lab/{kind}", {path.name: path.read_bytes() for path in (tmp_path / kind).iterdir()})
    tables = []
    for number, encoder in enumerate((str(tmp_path / kind), f"lab/{kind}")):
        project = spectro.create(
            tmp_path / str(number), corpus, classes=["low", "high"], limit=40, encoder=encoder, speed=1
        )
        review(project, 16)
        tables.append(project.table())
    assert tables[0].equals(tables[1])
    assert (tables[0].label == tables[0].file.str.split("_").str[1]).mean() > 0.9


def test_an_encoder_that_cannot_be_downloaded_points_to_the_built_in_features(hub):
    with pytest.raises(EncoderError, match=r"lab/absent cannot be downloaded.*builtin"):
        Embedder("lab/absent")


def test_pickled_weights_and_other_architectures_are_refused(tmp_path):
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=[16] * 7, **SMALL))
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(EncoderError, match="safetensors"):
        Embedder(str(tmp_path))
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(EncoderError, match="is a bert model"):
        Embedder(str(tmp_path))
