"""The dataset card."""

from huggingface_hub import DatasetCardData

from model_card.facts import DatasetFacts
from model_card.markdown import render


def dataset_card(facts: DatasetFacts, *, repo: str) -> str:
    files = [{"split": split, "path": f"data/{split}-*"} for split in facts.splits]
    data = DatasetCardData(
        pretty_name=repo.split("/")[-1],
        license=facts.license or None,
        task_categories=["audio-classification"],
        source_datasets=[facts.labels.source_repo] if facts.labels.source_repo else None,
        tags=["audio", "spectro"],
        configs=[{"config_name": "default", "data_files": files}],
    )
    return render("dataset.md", front_matter=data.to_yaml(), facts=facts, repo=repo)
