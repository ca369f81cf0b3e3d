"""Adding, renaming and merging classes."""

import unicodedata

from spectro import limits
from spectro.errors import AnswerError, ProjectError
from spectro.store.events import ClassAdded, ClassMerged, ClassRenamed, new_id
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import auditing


def clean_name(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip()


def split_names(text: str) -> list[str]:
    """One name on each line, or on a single line with commas between."""
    lines = text.strip().splitlines()
    return [name for part in (lines if len(lines) > 1 else text.split(",")) if (name := clean_name(part))]


def class_id(ledger: Ledger, name: object) -> str:
    for key, known in ledger.classes.items():
        if known == clean_name(name):
            return key
    raise ProjectError(f"There is no class {name!r}. The classes are: {', '.join(ledger.classes.values())}.")


def add_class(store: Store, name: str, *, key: str = "") -> None:
    with store.writing() as ledger:
        if len(ledger.classes) >= limits.current.classes:
            raise ProjectError(
                f"A project can have at most {limits.current.classes} classes. Is the right column taken for the label?"
            )
        event = ClassAdded(class_id=key or new_id()[:8], name=_free_name(ledger, name))
        auditing.interrupt(store, event)


def revive(store: Store, key: str, name: str | None) -> str:
    """The id for a class that a page knows. One that was lost with a server's disk is added again."""
    with store.writing() as ledger:
        if not name or key in ledger.class_numbers():
            return key
        if (name := clean_name(name)) not in ledger.names_ever:
            try:
                add_class(store, name, key=key)
            except ProjectError as error:
                raise AnswerError(str(error)) from error
        return ledger.names_ever[name]


def rename_class(store: Store, name: str, new_name: str) -> None:
    with store.writing() as ledger:
        if clean_name(name) != clean_name(new_name):
            store.append(ClassRenamed(class_id=class_id(ledger, name), name=_free_name(ledger, new_name)))


def merge_classes(store: Store, name: str, into: str) -> None:
    with store.writing() as ledger:
        event = ClassMerged(class_id=class_id(ledger, name), into=class_id(ledger, into))
        if event.class_id == event.into:
            raise ProjectError(f"{name} cannot be merged into itself.")
        if len(ledger.classes) <= 2:
            raise ProjectError("Merging would leave one class, and a project needs two. Add another first.")
        store.append(event)
        auditing.settle(store, ledger)


def _free_name(ledger: Ledger, name: str) -> str:
    name = clean_name(name)
    if not 0 < len(name) <= limits.MAX_CLASS_NAME:
        raise ProjectError(
            f"A class name has 1 to {limits.MAX_CLASS_NAME} characters, and {name[:40]!r} has {len(name)}."
        )
    if name in ledger.classes.values():
        raise ProjectError(f"There is already a class {name!r}. To join two classes, merge them.")
    return name
