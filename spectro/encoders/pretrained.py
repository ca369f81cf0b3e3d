"""Pretrained networks from `transformers`, frozen."""

import copy
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers
from torch.nn import functional

from spectro.audio.activity import RATE
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings
from spectro.encoders.integers import in_integers
from spectro.encoders.pieces import FRAME, Batch, Encoder, Views
from spectro.encoders.pooling import pool_states
from spectro.errors import EncoderError
from spectro.hardware import fast_precision


def _four_depths(layers: int) -> list[int]:
    return [max(round(layers * quarter / 4), 1) for quarter in (1, 2, 3, 4)]


class Whisper:
    """The encoder alone, with its position table cut to the clip's length instead of padding to 30 s."""

    def __init__(self, name: str, model: Any, preprocessing: dict[str, Any], integers: bool) -> None:
        self._name = name
        self._network: Any = in_integers(model.encoder) if integers else model.encoder
        # Whisper keeps 80 dB, but what lies over 55 dB down tells more about the room and the codec than the sound.
        settings = SpectrogramSettings(RATE, 400, 400, FRAME // 2, model.config.num_mel_bins, range_db=55.0)
        self._spectrogram = Spectrogram(settings).to(model.device)

    def __call__(self, batch: Batch) -> Views:
        network, states = self._network, []
        features = (self._spectrogram(batch.samples)[..., :-1] / 10 + 4) / 4
        with fast_precision(features.device):
            state = functional.gelu(network.conv2(functional.gelu(network.conv1(features)))).transpose(1, 2)
            state = (state + network.embed_positions.weight[: state.shape[1]]).contiguous()
            for layer in network.layers:
                states.append(state := layer(state, None))
        return pool_states(self._name, [states[depth - 1] for depth in _four_depths(len(states))], batch)


class Waveform:
    """wav2vec2 and its relatives, which take the samples themselves."""

    def __init__(self, name: str, model: Any, preprocessing: dict[str, Any], integers: bool) -> None:
        self._name, self._network = name, model

    def __call__(self, batch: Batch) -> Views:
        samples = functional.layer_norm(batch.samples, batch.samples.shape[-1:])
        with fast_precision(samples.device):
            states = self._network(samples, output_hidden_states=True).hidden_states
        return pool_states(
            self._name, [_at_frame_rate(states[depth], batch) for depth in _four_depths(len(states) - 1)], batch
        )


class Ast:
    """The Audio Spectrogram Transformer, which takes a picture of a fixed size in patches."""

    def __init__(self, name: str, model: Any, preprocessing: dict[str, Any], integers: bool) -> None:
        self._name, self._network = name, model
        self._extractor = transformers.ASTFeatureExtractor.from_dict(preprocessing)

    def __call__(self, batch: Batch) -> Views:
        config = self._network.config
        picture = self._extractor(
            list(batch.samples.cpu().numpy()), sampling_rate=RATE, return_tensors="pt"
        ).input_values
        with fast_precision(batch.samples.device):
            states = self._network(picture.to(batch.samples.device), output_hidden_states=True).hidden_states
        rows = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
        columns = max(batch.samples.shape[1] * 100 // RATE // config.time_stride, 1)
        over_time = [states[depth][:, 2:].unflatten(1, (rows, -1)).mean(1) for depth in _four_depths(len(states) - 1)]
        return pool_states(self._name, [_at_frame_rate(state[:, :columns], batch) for state in over_time], batch)


class ResNet:
    """An image network's second and third stage on a log-mel picture, pooled over time in four frequency bands."""

    def __init__(self, name: str, model: Any, preprocessing: dict[str, Any], integers: bool) -> None:
        self._name = name
        self._spectrogram = Spectrogram(SpectrogramSettings(RATE, 1024, 400, FRAME // 2, 128, range_db=60.0)).to(
            model.device
        )
        model = copy.deepcopy(model)
        stem = model.embedder.embedder.convolution  # A grey picture needs one colour channel, not three equal ones.
        stem.weight = torch.nn.Parameter(stem.weight.sum(1, keepdim=True))
        for layer in model.modules():
            if hasattr(layer, "convolution"):
                layer.convolution = torch.nn.utils.fuse_conv_bn_eval(layer.convolution, layer.normalization)
                layer.normalization = torch.nn.Identity()
        model.to(memory_format=torch.channels_last)
        model = in_integers(model) if integers else model
        stages = model.encoder.stages
        self._stages = torch.nn.Sequential(model.embedder.embedder, model.embedder.pooler, *stages[:2]), stages[2]

    def __call__(self, batch: Batch) -> Views:
        # The lead before the onset is there for transformers, which know positions.
        picture = self._spectrogram.relative(batch.samples[:, 8 * FRAME :])[:, None, :, :-1]
        state, views = ((picture - 0.45) / 0.225).contiguous(memory_format=torch.channels_last), {}
        for number, stage in enumerate(self._stages, 2):
            with fast_precision(state.device):
                state = stage(state)
            bands = state.float().unflatten(2, (4, -1))
            views[f"texture/{self._name}-{number}/mean"] = bands.mean((3, 4)).flatten(1).sqrt()
            views[f"texture/{self._name}-{number}/max"] = bands.amax((3, 4)).flatten(1).sqrt()
        return views


def _at_frame_rate(state: torch.Tensor, batch: Batch) -> torch.Tensor:
    return functional.interpolate(state.transpose(1, 2).float(), batch.samples.shape[1] // FRAME).transpose(1, 2)


ARCHITECTURES: dict[str, Callable[[str, Any, dict[str, Any], bool], Encoder]] = {
    "whisper": Whisper,
    "audio-spectrogram-transformer": Ast,
    "resnet": ResNet,
    **dict.fromkeys(
        ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat"), Waveform
    ),
}


class Pretrained:
    """A network and how to feed it, from a model's folder or from what `tensors` gave."""

    def __init__(self, source: str, origin: Path | dict[str, torch.Tensor]) -> None:
        self._settings: dict[str, dict[str, Any]]
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            if isinstance(origin, Path):
                files = {name: origin / f"{name}.json" for name in ("config", "preprocessor_config")}
                self._settings = {
                    name: json.loads(file.read_bytes()) if file.is_file() else {} for name, file in files.items()
                }
            else:
                self._settings = json.loads(origin["settings"].numpy().tobytes())
            self._settings["config"].pop("_name_or_path", None)
            self._kind = self._settings["config"].get("model_type", "")
            if self._kind not in ARCHITECTURES:
                raise EncoderError(
                    f"{source} is a {self._kind} model. An encoder is one of: {', '.join(ARCHITECTURES)}."
                )
            config = transformers.AutoConfig.for_model(**self._settings["config"])
            if isinstance(origin, Path):
                model = transformers.AutoModel.from_pretrained(
                    origin, config=config, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
                )
            else:
                model = transformers.AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
            if hasattr(model, "decoder"):
                del model.decoder
            if not isinstance(origin, Path):
                model.load_state_dict({name: tensor for name, tensor in origin.items() if name != "settings"})
        except (OSError, ValueError, safetensors.SafetensorError) as error:
            raise EncoderError(
                f"The encoder {source} cannot be loaded; it needs a config.json and safetensors weights. {error}"
            ) from error
        self._model = model.eval()

    def encoder(self, name: str, device: torch.device, *, integers: bool = False) -> Encoder:
        return ARCHITECTURES[self._kind](name, self._model.to(device), self._settings["preprocessor_config"], integers)

    def tensors(self) -> dict[str, torch.Tensor]:
        return {
            "settings": torch.tensor(list(json.dumps(self._settings).encode()), dtype=torch.uint8),
            **self._model.state_dict(),
        }
