"""The model card."""

from collections.abc import Sequence

from huggingface_hub import EvalResult, ModelCardData

from model_card.facts import ModelFacts
from model_card.markdown import render

_FEW_CLIPS = 20
_WEAK = 0.8


def model_card(facts: ModelFacts, *, repo: str | None, plots: Sequence[str], standalone: bool) -> str:
    title = facts.text.title or (repo.split("/")[-1] if repo else "Audio classifier")
    data = ModelCardData(
        model_name=" ".join(title.split()),
        license=facts.text.license or None,
        library_name="spectro",
        pipeline_tag="audio-classification",
        tags=["audio", "audio-classification", "active-learning", "spectro"],
        datasets=[name for name in (facts.dataset_repo, facts.labels.source_repo) if name] or None,
        metrics=["accuracy", "f1"] if facts.scores else None,
        eval_results=_results(facts) or None,
    )
    return render(
        "model.md",
        front_matter=data.to_yaml(),
        title=title,
        facts=facts,
        source=repo or ".",
        plots=plots,
        standalone=standalone,
        limitations=limitations(facts),
    )


def limitations(facts: ModelFacts) -> list[str]:
    """What follows from the run's own facts."""
    found, scores = list(facts.warnings), facts.scores
    if facts.labels.synthetic:
        found.append("It was trained on synthesised sounds, and is a demonstration only.")
    if facts.labels.model:
        found.append(
            f"{facts.labels.model:,} of its training labels came from another model, whose errors it may repeat."
        )
    if rare := [name for name, count in zip(facts.classes, facts.class_counts, strict=True) if count < _FEW_CLIPS]:
        found.append(f"These classes had fewer than {_FEW_CLIPS} training clips: {', '.join(rare)}.")
    if scores is None:
        found.append("Its accuracy has not been measured.")
    else:
        if weak := [row.name for row in scores.classes if row.recall and row.recall.value < _WEAK]:
            found.append(f"It found under {_WEAK:.0%} of the held-out clips of: {', '.join(weak)}.")
        if untested := [row.name for row in scores.classes if row.recall is None]:
            found.append(f"No held-out clip tested: {', '.join(untested)}.")
        if scores.calibration_error > 0.1:
            found.append(
                f"Its confidence is off by {scores.calibration_error:.0%} on average, so it is no probability."
            )
    if "group" not in facts.split:
        found.append("Speakers, sites or devices may be on both sides of the split, so it may do worse on new ones.")
    return [*found, "It answers with one of its classes whatever it hears, silence and unknown sounds included."]


def _results(facts: ModelFacts) -> list[EvalResult]:
    if not (scores := facts.scores):
        return []
    dataset = facts.dataset_repo or facts.labels.source_repo
    figures = [
        ("accuracy", "Accuracy", scores.accuracy.value),
        ("f1", "Macro F1", scores.macro.f1),
        ("f1", "Weighted F1", scores.weighted.f1),
    ]
    return [
        EvalResult(
            "audio-classification",
            dataset or "unpublished",
            dataset or "Held-out clips",
            kind,
            round(value, 4),
            metric_name=name,
            dataset_split="test",
        )
        for kind, name, value in figures
    ]
