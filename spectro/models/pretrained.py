"""Starting a network from weights that someone else trained."""

import re
from pathlib import Path

import safetensors.torch
import torch

from spectro.errors import ModelError
from spectro.hub_access import hub_errors, is_repo_id
from spectro.models.networks import Network


def load_weights(network: Network, source: str) -> None:
    """All but the output layer, from a safetensors file or a Hub repo with one, in the published layout of CNN14."""
    try:
        weights = dict(
            filter(None, (_from_panns(*item) for item in safetensors.torch.load_file(_locate(source)).items()))
        )
    except (OSError, safetensors.SafetensorError) as error:
        raise ModelError(
            f"{source} is not a safetensors file or a repo with one. Other formats can run code, and are not read."
        ) from error
    output = f"head.{len(network.head) - 1}."
    for name, own in network.state_dict().items():
        needed = not name.startswith(output) and not name.endswith("num_batches_tracked")
        if needed and (name not in weights or weights[name].shape != own.shape):
            raise ModelError(
                f"{source} does not fit this network: it has nothing of shape {tuple(own.shape)} for {name}."
            )
    network.load_state_dict(weights, strict=False)


def _locate(source: str) -> str:
    if Path(source).exists() or not is_repo_id(source) or source.endswith(".safetensors"):
        return str(Path(source, "model.safetensors")) if Path(source).is_dir() else source
    import huggingface_hub

    with hub_errors(source):
        return str(huggingface_hub.hf_hub_download(source, "model.safetensors"))


def _from_panns(name: str, tensor: torch.Tensor) -> tuple[str, torch.Tensor] | None:
    """Their pictures are (time, frequency), so kernels are transposed."""
    if found := re.search(r"conv_block(\d)\.(conv|bn)(\d)\.(\w+)$", name):
        key = f"blocks.{found[1]}.{int(found[3]) - 1}.{int(found[2] == 'bn')}.{found[4]}"
        return key, tensor.transpose(2, 3) if tensor.ndim == 4 else tensor
    if found := re.search(r"\b(bn0|fc1)\.(\w+)$", name):
        return f"{'blocks.0' if found[1] == 'bn0' else 'head.2'}.{found[2]}", tensor
    return None
