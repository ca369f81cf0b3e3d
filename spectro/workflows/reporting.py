"""The report on the last round, for the Model tab and the command line."""

from dataclasses import dataclass

from model_card.facts import Estimate, ModelFacts
from model_card.markdown import render
from model_card.model import limitations
from spectro.report import plots
from spectro.workflows import evaluation, rounds
from spectro.workflows.publishing import current_model
from spectro.workflows.review import Review


@dataclass(frozen=True)
class Report:
    round: int
    facts: ModelFacts
    groups: dict[str, Estimate]
    """Accuracy by the name of each held-out group. Unlike `facts`, this stays on this machine."""
    rounds: dict[int, Estimate]
    plots: dict[str, bytes]

    @property
    def markdown(self) -> str:
        return render("report.md", report=self, facts=self.facts, limitations=limitations(self.facts))


def report(review: Review) -> Report:
    model, labels, last = current_model(review), review.labels(), rounds.all_rounds(review.store)[-1]
    by_round = evaluation.round_accuracy(review)
    drawn = dict(model.plots)
    if len(by_round) > 1:
        drawn["rounds"] = plots.accuracies(
            {str(n): found for n, found in by_round.items()}, title="Rounds, on one test set", across="Round"
        )
    return Report(
        last.number,
        model.facts,
        evaluation.group_accuracy(review, labels, last.probabilities(labels)) if last.number in by_round else {},
        by_round,
        drawn,
    )
