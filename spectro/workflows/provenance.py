"""What the cards say about where labels came from, and the user's own words on them."""

from dataclasses import replace

from model_card.facts import CardText, Provenance
from spectro.arrays import Mask
from spectro.errors import ModelError
from spectro.store.store import Store
from spectro.workflows import results
from spectro.workflows.labels import Labels
from spectro.workflows.review import Review


def certificate_text(review: Review, *, names: bool = False) -> str:
    certificate = results.certificate(review)
    return replace(certificate, named=names).methods if certificate else ""


def provenance(review: Review, labels: Labels, counted: Mask, *, names: bool = False) -> Provenance:
    origin = review.store.settings.origin
    human, given = (
        int((counted & (labels.given >= 0) & ((labels.human >= 0) | labels.confirmed)).sum()),
        int((counted & (labels.given >= 0)).sum()),
    )
    return Provenance(
        human=human,
        imported=given - human,
        model=int(counted.sum()) - given,
        source_repo=origin.get("repo", ""),
        source_license=origin.get("license", ""),
        synthetic=origin["kind"] == "demo",
        certificate=certificate_text(review, names=names),
    )


def card_text(store: Store) -> CardText:
    return CardText(**store.stored_settings().card)


def write_card_text(review: Review, **changes: str | None) -> None:
    """None leaves a part as it is."""
    text = card_text(review.store).model_dump() | {
        name: value.strip() for name, value in changes.items() if value is not None
    }
    if changes.get("positive_class") and text["positive_class"] not in (names := review.labels().class_names):
        raise ModelError(f"There is no class {text['positive_class']!r}. The classes are: {', '.join(names)}.")
    review.store.change_settings(card=text | {"license": text["license"].lower()})
