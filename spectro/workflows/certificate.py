"""What a passed audit allows the user to claim."""

import math
from collections import Counter
from dataclasses import dataclass

from spectro.active.audit import CONFIDENCE
from spectro.arrays import Ints
from spectro.store.ledger import Ledger
from spectro.workflows.labels import Labels
from spectro.workflows.team import UNNAMED


@dataclass(frozen=True)
class ClassBound:
    name: str
    clips: int
    covered: bool
    meaning: str


@dataclass(frozen=True)
class Certificate:
    """With this `confidence`, at most `max_error` of the labels differ from what the reviewer would have given."""

    max_error: float
    confidence: float
    max_wrong: int
    """The same bound as a count."""
    clips: int
    reviewed: int
    audited: int
    mismatches: int
    unlabelled: int
    """Audited clips that were skipped, unsure or broken. They count as mismatches, and have no label."""
    in_bulk: int
    """Labels that were imported, or confirmed in a grid."""
    judges: dict[str, int]
    """Whose judgement it measures: the reviewers who heard the audit, with how many clips each."""
    classes: list[ClassBound]
    named: bool = True
    """Whether its sentences give the judges' names."""

    @property
    def judged_by(self) -> str:
        names = [name or UNNAMED for name in self.judges]
        if len(names) < 2:
            return names[0] if self.named and any(self.judges) else "the reviewer"
        group = "reviewers" + " who heard the audit" * bool(self.audited)
        return f"the {group} ({', '.join(names)})" if self.named else f"the {len(names)} {group}"

    @property
    def claim(self) -> str:
        return (
            f"With {self.confidence:.0%} confidence, at most {percent(self.max_error)} of the labels "
            f"({self.max_wrong:,} of {self.clips:,}) differ from what {self.judged_by} would have given."
        )

    @property
    def methods(self) -> str:
        """For a paper's methods section."""
        by_model = self.clips - self.reviewed - self.in_bulk
        ways = {
            "by ear, one at a time": self.reviewed,
            "in bulk or beforehand": self.in_bulk,
            "by a classifier": by_model,
        }
        parts = ", ".join(f"{count:,} {way}" for way, count in ways.items() if count)
        text = f"{self.clips:,} clips were labelled with spectro: {parts}."
        if self.audited:
            text += (
                f" The labels were frozen, and {self.audited:,} drawn at random were checked blind under a"
                " sequential test (Waudby-Smith and Ramdas, arXiv:2006.04347),"
                f" of which {self.mismatches:,} did not match"
                + (f" ({self.unlabelled:,} could not be judged and were left unlabelled)." if self.unlabelled else ".")
            )
        text += f" {self.claim}"
        if self.audited and len(self.judges) > 1:
            shares = ", ".join(f"{count:,}" for count in self.judges.values())
            text += f" That is their judgement taken together, in the shares in which they heard it: {shares} clips."
        if uncovered := [bound.name for bound in self.classes if not bound.covered]:
            text += (
                f" The bound does not cover classes with fewer than {self.max_wrong:,} clips: {', '.join(uncovered)}."
            )
        return text


def certificate_of(ledger: Ledger, labels: Labels, delivered: Ints) -> Certificate | None:
    """None while a clip whose answer was undone waits for a new one: the audit counted on that answer."""
    if not ledger.passed or ledger.reopened:
        return None
    start, end = ledger.passed.start, ledger.passed.end
    counts = labels.class_counts(delivered)
    heard = map(ledger.first_answer, start.order[: end.draws] if end.draws else ledger.verdicts)
    return Certificate(
        max_error=start.max_error,
        confidence=CONFIDENCE,
        max_wrong=start.budget,
        clips=int((delivered >= 0).sum()),
        reviewed=labels.count,
        audited=end.draws,
        mismatches=end.mismatches,
        unlabelled=end.unlabelled,
        in_bulk=int(((delivered >= 0) & (labels.human < 0) & (labels.imported >= 0)).sum()),
        judges=dict(Counter(answer.reviewer for answer in heard if answer.reason != "imported").most_common()),
        classes=[
            _class_bound(name, count, start.budget) for name, count in zip(ledger.classes.values(), counts, strict=True)
        ],
    )


def percent(share: float) -> str:
    """Rounded up to two decimals, because a bound must not look tighter than it is."""
    return f"{math.ceil(share * 10_000 - 1e-6) / 100:g}%"


def _class_bound(name: str, clips: int, budget: int) -> ClassBound:
    if clips < budget:
        return ClassBound(name, clips, False, f"not covered: {budget:,} errors could hide the whole class")
    meaning = (
        f"at most {math.ceil(100 * budget / max(clips, 1))}% of them are wrong, and at most {budget:,} were missed"
    )
    return ClassBound(name, clips, True, meaning)
