"""A project's model on its way out, and the repos that it may write to."""

from spectro.errors import HubError, ModelError
from spectro.hub.commit import Repo, open_repo
from spectro.hub_access import Token
from spectro.models.model import PLOTS, STANDALONE, Model, load_model
from spectro.store.store import Store
from spectro.workflows import evaluation, rounds
from spectro.workflows.provenance import card_text, certificate_text
from spectro.workflows.review import Review


def current_model(review: Review, *, rescored: bool = True) -> Model:
    """The last round, with the class names, the card's text, the certificate and, if `rescored`, the scores of now."""
    store, labels = review.store, review.labels()
    if not (last := rounds.latest_round(store)):
        raise ModelError("There is no model yet. Train one first.")
    if last.class_ids != labels.class_ids:
        raise ModelError("Classes were added or merged since the last model was trained. Train again first.")
    model = load_model(last.folder)
    facts = model.facts
    if facts.classes != labels.class_names:
        facts.classes, model.classifier.config = (
            labels.class_names,
            model.config.model_copy(update={"classes": labels.class_names}),
        )
        model.plots.pop("class-maps", None)  # It shows the old names.
    if rescored and last.revision != labels.revision and last.clips == len(store.playable):
        judged = evaluation.judge(review, labels, last.probabilities(labels))
        facts.scores, facts.warnings = judged.scores, judged.warnings
        model.plots = judged.plots | {name: png for name, png in model.plots.items() if name in ("loss", "class-maps")}
    facts.labels.certificate = certificate_text(review)
    facts.text, facts.dataset_repo = card_text(store), store.stored_settings().published.get("dataset", "")
    return model


def push_model(review: Review, name: str, *, public: bool, token: Token, replace: bool) -> str:
    model = current_model(review)
    with review.store.reading() as ledger:
        if ledger.excluded and ledger.excluded_at > rounds.all_rounds(review.store)[-1].revision:
            raise ModelError("The last model was trained on clips that are now excluded. Train again first.")
    repo = own_repo(review.store, name, "model", public=public, token=token, replace=replace)
    repo.commit(model.files(repo=repo.name), replacing=[PLOTS, STANDALONE], message="Publish the model and its card")
    note_published(review.store, repo)
    return repo.url


def own_repo(store: Store, name: str, kind: str, *, public: bool, token: Token, replace: bool) -> Repo:
    """What another project published is only written over when the user says so."""
    repo = open_repo(name, kind, public=public, token=token)
    if not (repo.is_blank or replace or f"{kind}/{repo.name}" in store.stored_settings().repos):
        raise HubError(
            f"{repo.name} holds a {kind} that this project did not push, so nothing was sent. "
            "Choose another name, or ask to replace it."
        )
    return repo


def note_published(store: Store, repo: Repo) -> None:
    settings = store.stored_settings()
    repos = sorted({*settings.repos, f"{repo.kind}/{repo.name}"})
    store.change_settings(published=settings.published | {repo.kind: repo.name}, repos=repos)
