"""What a passed audit allows the user to claim."""

import math
from dataclasses import dataclass

from spectro.active.audit import CONFIDENCE
from spectro.arrays import Ints
from spectro.store.ledger import Ledger
from spectro.workflows.labels import Labels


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
    reviewers: int
    classes: list[ClassBound]

    @property
    def claim(self) -> str:
        judge = "reviewers" if self.reviewers > 1 else "reviewer"
        return (
            f"With {self.confidence:.0%} confidence, at most {percent(self.max_error)} of the labels "
            f"({self.max_wrong:,} of {self.clips:,}) differ from what the {judge} would have given."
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
        reviewers=len({verdict.reviewer for verdict in ledger.verdicts.values()}),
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
