"""What cards are made from. `ModelFacts` is saved with a model as results.json, so its names are part of the format."""

from pydantic import BaseModel


class Estimate(BaseModel):
    """A share with its 95% interval, and the number of clips that it rests on."""

    value: float
    low: float
    high: float
    count: int


class ClassScores(BaseModel):
    """Recall is also the sensitivity when this class is the positive one. A figure with nothing under it is None."""

    name: str
    precision: Estimate | None
    recall: Estimate | None
    specificity: Estimate | None
    f1: float | None
    auc: float | None


class Averages(BaseModel):
    precision: float
    recall: float
    f1: float


class Scores(BaseModel):
    accuracy: Estimate
    macro: Averages
    weighted: Averages
    classes: list[ClassScores]
    confusion: list[list[float]]
    """True classes down, predicted across."""
    calibration_error: float
    groups: list[Estimate] = []
    """Accuracy per group, without the groups' names."""
    sampled: bool = False
    """Whether random draws stood for held-out clips that nobody labelled."""


class Provenance(BaseModel):
    """How many labels came from where."""

    human: int
    imported: int
    model: int
    source_repo: str = ""
    source_license: str = ""
    synthetic: bool = False
    certificate: str = ""
    """The claim with its method, or nothing if the labels are not certified."""


class CardText(BaseModel):
    """What the user writes."""

    title: str = ""
    intended_use: str = ""
    limitations: str = ""
    license: str = ""
    positive_class: str = ""


class ModelFacts(BaseModel):
    classes: list[str]
    recipe: str
    input: str
    architecture: str
    training: str
    fields: list[str] = []
    class_counts: list[int]
    multi_label: bool = False
    labels: Provenance
    split: str
    held_out: int
    scores: Scores | None = None
    warnings: list[str] = []
    region_shares: dict[str, float] = {}
    losses: list[float] = []
    dataset_repo: str = ""
    text: CardText = CardText()


class DatasetFacts(BaseModel):
    classes: list[str]
    class_counts: list[int]
    multi_label: bool = False
    splits: dict[str, int]
    split: str
    unlabelled: int
    duration_s: float
    audio: bool = True
    fields: list[str]
    answers: list[str] = []
    """The columns that hold each reviewer's own answers."""
    agreement: str = ""
    labels: Provenance
    license: str = ""
    credit: str = ""
