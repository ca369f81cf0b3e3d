"""Recording answers and taking them back."""

from collections.abc import Sequence

from spectro.errors import ProjectError
from spectro.store.events import Answered, Undone
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import auditing
from spectro.workflows.classes import class_id


def record(store: Store, events: Sequence[Answered | Undone]) -> None:
    """All are on disk when this returns. An event that is there already is passed over."""
    with store.writing() as ledger:
        for event in events:
            if not store.has_event(event.id):
                if isinstance(event, Answered):
                    check(store, ledger, event)
                store.append(event)
                auditing.settle(store, ledger)


def check(store: Store, ledger: Ledger, answer: Answered) -> None:
    if answer.clip not in store.rows:
        raise ProjectError(f"The project has no readable clip with the id {answer.clip!r}.")
    if bool(answer.classes) != (answer.answer == "label"):
        raise ProjectError("A label needs at least one class. For clips with nothing in them, make a class of that.")
    if not set(answer.classes) <= ledger.class_numbers().keys():
        raise ProjectError("The answer names a class that this project does not have.")


def class_ids(store: Store, names: str | Sequence[str]) -> list[str]:
    with store.reading() as ledger:
        listed = names if isinstance(names, list | tuple | set) else [names]
        return list(dict.fromkeys(class_id(ledger, name) for name in listed))


def undo_last(store: Store, reviewer: str) -> Answered | None:
    """Take back a reviewer's last answer, and return it."""
    with store.writing() as ledger:
        for answer in reversed(ledger.answers.values()):
            if answer.reviewer == reviewer and answer.reason != "imported":
                record(store, [Undone(target=answer.id, reviewer=reviewer)])
                return answer
    return None
