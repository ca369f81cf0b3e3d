"""A recipe is data: it names an input, a network, augmentation and a schedule. docs/recipes.md explains each key."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from spectro.errors import ModelError

Share = Annotated[float, Field(ge=0, le=1)]
_FOLDER = Path(__file__).with_name("recipes")


class Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)


class Input(Part):
    rate: PositiveInt = 16_000
    fft_size: PositiveInt = 512
    window_size: PositiveInt = 400
    hop_size: PositiveInt = 160
    mel_bands: NonNegativeInt = 64
    low_hz: NonNegativeFloat = 0.0
    high_hz: NonNegativeFloat = 0.0
    range_db: PositiveFloat = 80.0
    scale: Literal["relative", "decibels", "pcen"] = "relative"
    denoise: bool = False
    colours: str = ""
    height: NonNegativeInt = 0
    width: NonNegativeInt = 0
    standardise: bool = False
    window_s: NonNegativeFloat = 0.0
    hop_s: NonNegativeFloat = 0.0
    focus: bool = False
    rows: Literal["spectrogram", "speaker", "both"] = "spectrogram"
    age_field: str = "age"
    sex_field: str = "sex"


class NetworkChoice(Part):
    name: Literal["compact", "syllable", "orca", "strings", "aerial", "spiranet", "cnn14"] = "compact"
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    pretrained: str = ""


class Augment(Part):
    shift: Share = 0.0
    stretch: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    pitch: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    tilt: Share = 0.0
    spec_augment: Share = 0.0
    mix: tuple[Literal["mixup", "cutmix"], ...] = ()
    mix_probability: Share = 0.5
    mix_alpha: PositiveFloat = 0.4
    mixture_masking: Share = 0.0
    noise_folder: str = ""
    noise_below_db: float = 20.0


class Schedule(Part):
    loss: Literal["cross-entropy", "binary-cross-entropy"] = "cross-entropy"
    optimiser: Literal["adamw", "adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    momentum: Share = 0.0
    weight_decay: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 100
    min_steps: NonNegativeInt = 0
    max_steps: NonNegativeInt = 0
    policy: Literal["constant", "one-cycle", "plateau"] = "constant"
    halve_after: PositiveInt = 5
    stop_after: NonNegativeInt = 0
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    class_weights: tuple[PositiveFloat, ...] | dict[str, PositiveFloat] | Literal["balanced"] = ()
    teacher: bool = False


class Recipe(Part):
    name: str
    summary: str = ""
    kind: Literal["network", "transfer", "svm", "ensemble"] = "network"
    encoder: str = ""
    members: tuple["Recipe", ...] = ()
    input: Input = Input()
    network: NetworkChoice = NetworkChoice()
    augment: Augment = Augment()
    schedule: Schedule = Schedule()

    @pydantic.model_validator(mode="after")
    def _fits_together(self) -> Self:
        rules = {
            "an ensemble needs two or more members": self.kind != "ensemble" or len(self.members) > 1,
            "input.window_size cannot be over input.fft_size": self.input.window_size <= self.input.fft_size,
            "input.focus needs an input.rate of 16000": not self.input.focus or self.input.rate == 16_000,
            "noise cannot be mixed into PCEN": not (self.augment.noise_folder and self.input.scale == "pcen"),
            "colours need a scale from 0 to 1, not decibels": not (
                self.input.colours and self.input.scale == "decibels"
            ),
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ValueError(broken[0])
        return self

    @property
    def learns_from_teacher(self) -> bool:
        return (self.kind == "network" and self.schedule.teacher) or any(m.learns_from_teacher for m in self.members)

    def without_local_paths(self) -> "Recipe":
        """As it may be published: a path is cut down to its last part."""

        def short(text: str) -> str:
            return "+".join(Path(part).name if Path(part).is_absolute() else part for part in text.split("+"))

        return self.model_copy(
            update={
                "encoder": short(self.encoder),
                "members": tuple(member.without_local_paths() for member in self.members),
                "network": self.network.model_copy(update={"pretrained": short(self.network.pretrained)}),
                "augment": self.augment.model_copy(update={"noise_folder": short(self.augment.noise_folder)}),
            }
        )

    @property
    def fields(self) -> list[str]:
        """The fields that prediction needs beside the audio."""
        own = [self.input.age_field, self.input.sex_field] if self.input.rows != "spectrogram" else []
        return list(dict.fromkeys(own + [name for member in self.members for name in member.fields]))


def recipe_names() -> list[str]:
    return sorted((file.stem for file in _FOLDER.glob("*.toml")), key=lambda name: (name != "compact", name))


def load_recipe(recipe: str | Path | Recipe) -> Recipe:
    """A recipe's name, a TOML file, or several of either joined by `+` for an ensemble."""
    if isinstance(recipe, Recipe):
        return recipe
    try:
        return Recipe.model_validate(_read(str(recipe), Path(), ()))
    except pydantic.ValidationError as error:
        raise ModelError(f"{Path(recipe).name}: {_explain(error.errors()[0])}") from error


def _read(name: str, beside: Path, parents: tuple[Path, ...]) -> dict[str, Any]:
    path = _FOLDER / f"{name}.toml" if name in recipe_names() else (beside / Path(name).expanduser()).resolve()
    if not path.is_file() and "+" in name:
        members = [_read(part.strip(), beside, parents) for part in name.split("+")]
        return {"name": "+".join(member["name"] for member in members), "kind": "ensemble", "members": members}
    if not path.is_file():
        raise ModelError(f"There is no recipe {name!r}. Name a TOML file, or one of: {', '.join(recipe_names())}.")
    if path in parents:
        raise ModelError(f"{path.name} is built on itself.")
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ModelError(f"{path.name} is not valid TOML in UTF-8: {error}.") from error
    parents = (*parents, path)
    base = values.pop("base", None if path.parent == _FOLDER else "compact")
    if isinstance(values.get("members"), list):
        values |= {
            "kind": "ensemble",
            "members": [_read(str(member), path.parent, parents) for member in values["members"]],
        }
    for section, key in (("augment", "noise_folder"), ("network", "pretrained")):
        if isinstance(part := values.get(section), dict) and part.get(key) and (path.parent / str(part[key])).exists():
            part[key] = str(path.parent / part[key])
    merged: dict[str, Any] = (_read(str(base), path.parent, parents) if base else {}) | {
        "name": path.stem,
        "summary": "",
    }
    for key, value in values.items():
        merged[key] = merged[key] | value if isinstance(value, dict) and isinstance(merged.get(key), dict) else value
    return merged


def _explain(error: Any) -> str:
    place = [str(step) for step in error["loc"]]
    if error["type"] != "extra_forbidden":
        return f"{'.'.join(place[:2])}: {error['msg']} (it is {error['input']!r})." if place else f"{error['msg']}."
    sections = {name: field.default for name, field in Recipe.model_fields.items() if isinstance(field.default, Part)}
    keys = [f"{name}.{key}" for name, section in sections.items() for key in type(section).model_fields]
    keys += ["base", *Recipe.model_fields]
    nearest = max(keys, key=lambda key: difflib.SequenceMatcher(None, key.split(".")[-1], place[-1]).ratio())
    return f"there is no key {'.'.join(place)}. Did you mean {nearest}?"
