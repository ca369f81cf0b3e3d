"""Encoders by name, and getting their weights."""

from contextlib import suppress
from pathlib import Path

from spectro.errors import EncoderError, HubError
from spectro.hub_access import hub_errors, is_repo_id

BUILTIN = "builtin"
PRESETS: dict[str, tuple[str, ...]] = {
    "default": ("openai/whisper-tiny", "microsoft/resnet-18"),
    "speech": ("openai/whisper-tiny", "microsoft/resnet-18", "openai/whisper-small"),
    BUILTIN: (),
}
QUICK_PRESETS = ("default", BUILTIN)
"""The ones that a shared server offers."""


def canonical(encoder: str) -> str:
    """The setting as it is stored: presets, Hub ids or absolute folders, joined by `+`."""
    parts = []
    for part in map(str.strip, encoder.split("+")):
        if part not in PRESETS and Path(part).is_dir():
            part = str(Path(part).resolve())
        elif part not in PRESETS and not is_repo_id(part):
            raise EncoderError(
                f"There is no encoder {part!r}. Name one of {', '.join(PRESETS)}, a Hub model, or a folder."
            )
        parts.append(part)
    return "+".join(parts)


def pretrained_sources(encoder: str) -> list[str]:
    return list(dict.fromkeys(source for part in encoder.split("+") for source in PRESETS.get(part, (part,))))


def fetch(source: str) -> Path:
    """The folder of a model. For one from the Hub its name is the revision, and a copy on disk is used as it is."""
    if Path(source).is_absolute():
        return Path(source)
    import huggingface_hub

    patterns = ["config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json"]
    with suppress(OSError):
        folder = Path(huggingface_hub.snapshot_download(source, allow_patterns=patterns, local_files_only=True))
        if (folder / "config.json").is_file() and (folder / "model.safetensors").is_file():
            return folder
    try:
        with hub_errors(source):
            return Path(huggingface_hub.snapshot_download(source, allow_patterns=patterns))
    except (HubError, OSError) as error:
        raise EncoderError(
            f"The encoder {source} cannot be downloaded. {error} "
            f"The built-in features (encoder {BUILTIN!r}) need no download, but need more labels."
        ) from error
