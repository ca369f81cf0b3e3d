"""The Project tab: adding recordings, importing labels, excluding clips and finding a moved source."""

from typing import Any

import gradio as gr

from spectro.errors import SourceError
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import BUSY, QUIET, fragment, panel, shown
from spectro.ui.workspace import Workspace

_TRUST = [("need checking", "check"), ("are known facts", "known")]


def build(workspace: Workspace, tab: gr.Tab) -> None:
    own = workspace.hosting.own
    with gr.Row():
        with gr.Column():
            panel(
                fragment(
                    "heading",
                    "Add to the project",
                    "New recordings are cut as the first were. Either step ends a certificate.",
                )
            )
            path = gr.Textbox(
                "",
                label="Path of the addition",
                placeholder="A folder, a table or an annotation file",
                max_lines=1,
                visible=own,
            )
            files = gr.File(label="Or upload it", file_count="multiple", height=150, elem_id="addition")
            trust = gr.Radio(_TRUST, value="check", label="Its labels")
            with gr.Row():
                add = gr.Button("Add its recordings")
                labels = gr.Button("Import its labels")
            added = panel(min_height=40)
        with gr.Column():
            panel(
                fragment(
                    "heading",
                    "Exclude clips",
                    "They are not reviewed, trained on or published. Tables list them as excluded.",
                )
            )
            with gr.Row():
                field = gr.Dropdown([], label="Field", allow_custom_value=True)
                value = gr.Dropdown([], label="Value to exclude", allow_custom_value=True)
            with gr.Row():
                exclude = gr.Button("Exclude")
                include = gr.Button("Take back")
            excluded = panel(min_height=40)
        with gr.Column(visible=own):
            panel(fragment("heading", "Suggestions from a model", "They count as a model's labels, never as yours."))
            model = gr.Textbox("", label="Its folder, or user/name on the Hub", max_lines=1)
            suggest = gr.Button("Suggest labels")
            suggested = panel(min_height=40)
            panel(fragment("heading", "Recordings that have moved", ""))
            moved = gr.Textbox("", label="Their new folder", placeholder="The folder, then Enter", max_lines=1)
            relocated = panel(min_height=40)
    about = panel()

    def refresh(request: gr.Request) -> Any:
        opened = workspace.led(request)
        store, problems = opened.session.store, opened.project.problems()
        text = fragment(
            "note", f"The project is in {store.folder}, and its recordings are in {store.folder / store.settings.root}."
        )
        return text * own + (
            fragment("table", ["Unreadable file", "Cause"], problems[:500]) if problems else ""
        ), gr.update(choices=[*store.settings.fields, "file"])

    def values_of(name: str, request: gr.Request) -> Any:
        store = workspace.led(request).session.store
        return gr.update(
            choices=(list(store.recordings) if name == "file" else store.codes(name)[0])[:2000], value=None
        )

    def source_of(text: str, uploads: list[str] | None, request: gr.Request) -> str | list[str]:
        workspace.rooms.require_space(caller_of(request))
        if text.strip():
            caller_of(request).require_owner()
        if not (uploads or text.strip()):
            raise SourceError("Give a path, or upload something first.")
        return [str(upload) for upload in uploads] if uploads else text

    def add_recordings(text: str, uploads: list[str] | None, kind: str, request: gr.Request) -> str:
        count = workspace.led(request).project.add(source_of(text, uploads, request), labels=kind)
        return fragment("note", f"{count:,} new clips were added.")

    def import_labels(text: str, uploads: list[str] | None, kind: str, request: gr.Request) -> str:
        count = workspace.led(request).project.import_labels(source_of(text, uploads, request), labels=kind)
        return fragment("note", f"{count:,} clips got a label.")

    def leave_out(name: str, text: str, request: gr.Request) -> str:
        return fragment("note", f"{workspace.led(request).project.exclude(name, text):,} clips are excluded.")

    def take_back(name: str, text: str, request: gr.Request) -> str:
        return fragment("note", f"{workspace.led(request).project.exclude(name, text, undo=True):,} clips are back.")

    def relocate(folder: str, request: gr.Request) -> str:
        workspace.led(request).project.relocate(caller_of(request).path(folder))
        return fragment("note", "The recordings were found.")

    def suggest_from(source: str, request: gr.Request, progress: gr.Progress = gr.Progress()) -> str:
        project = workspace.led(request).project
        caller_of(request).require_owner()
        count = project.suggest(source.strip(), lambda done, total: progress(done / total, "Predicting"))
        return fragment("note", f"{count:,} clips got a suggestion.")

    suggest.click(shown(suggest_from), model, suggested, **BUSY)
    tab.select(shown(refresh), None, [about, field], **QUIET)
    field.select(shown(values_of), field, value, **QUIET)
    add.click(shown(add_recordings), [path, files, trust], added, **BUSY)
    labels.click(shown(import_labels), [path, files, trust], added, **BUSY)
    exclude.click(shown(leave_out), [field, value], excluded, **BUSY)
    include.click(shown(take_back), [field, value], excluded, **BUSY)
    moved.submit(shown(relocate), moved, relocated, **BUSY)
