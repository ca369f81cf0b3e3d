"""Recording answers and taking them back."""

from collections.abc import Sequence

from spectro.errors import AnswerError
from spectro.store.events import Answered, GridJudged, Undone
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import auditing
from spectro.workflows.classes import class_id


def record(store: Store, event: Answered | Undone | GridJudged) -> None:
    """It is on disk when this returns. An event that is there already is passed over."""
    with store.writing() as ledger:
        if store.has_event(event.id):
            return
        _check(store, ledger, event)
        if isinstance(event, GridJudged) or (isinstance(event, Undone) and event.target in ledger.grids):
            auditing.interrupt(store, event)
        else:
            store.append(event)
            auditing.settle(store, ledger)


def _check(store: Store, ledger: Ledger, event: Answered | Undone | GridJudged) -> None:
    if isinstance(event, Undone):
        target = ledger.answers.get(event.target) or ledger.grids.get(event.target)
        if target and target.reviewer != event.reviewer:
            raise AnswerError("Only the reviewer who gave an answer can take it back.")
        return
    if isinstance(event, GridJudged):
        clips, named = [*event.confirmed, *event.rejected], [event.class_id]
    elif bool(event.classes) == (event.answer == "label"):
        clips, named = [event.clip], event.classes
    else:
        raise AnswerError("A label needs at least one class. For clips with nothing in them, make a class of that.")
    if strays := [clip for clip in clips if clip not in store.rows]:
        raise AnswerError(f"The project has no readable clip with the id {strays[0]!r}.")
    if not set(named) <= ledger.class_numbers().keys():
        raise AnswerError("The answer names a class that this project does not have.")


def class_ids(store: Store, names: str | Sequence[str]) -> list[str]:
    with store.reading() as ledger:
        listed = names if isinstance(names, list | tuple | set) else [names]
        return list(dict.fromkeys(class_id(ledger, name) for name in listed))


def undo_last(store: Store, reviewer: str) -> Answered | None:
    """Take back a reviewer's last answer, and return it."""
    with store.writing() as ledger:
        for answer in reversed(ledger.answers.values()):
            if answer.reviewer == reviewer and answer.reason != "imported":
                record(store, Undone(target=answer.id, reviewer=reviewer))
                return answer
    return None
