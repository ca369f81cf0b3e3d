"""The Open tab: a new project from a source or the demo, or an earlier one."""

from pathlib import Path
from typing import Any

import gradio as gr

from spectro import limits
from spectro.ui.access import rooms
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import BUSY, QUIET, fragment, panel, shown
from spectro.ui.project_form import ProjectForm
from spectro.ui.source_form import SourceForm
from spectro.ui.workspace import Workspace
from spectro.workflows import opening

_GO_TO = "(key) => { if (key) location.search = `?project=${key}`; }"


def build(workspace: Workspace, page: gr.Blocks, start: str) -> None:
    own, opened = workspace.hosting.own, gr.Textbox("", visible=False)
    with gr.Row():
        with gr.Column(scale=5):
            panel(
                fragment("heading", "Open your recordings", "They stay on this computer, and are never changed." * own)
            )
            if not own:
                panel(fragment("notice", _terms()), elem_id="terms")
            source = SourceForm(start, own)
            form = ProjectForm(workspace, source)
        with gr.Column(scale=2):
            about = "Background, helicopter and drone sounds, synthesised on the spot."
            panel(fragment("heading", "No recordings at hand?", about))
            demo = gr.Button("Try the demo")
            panel(fragment("heading", "Earlier projects", ""))
            earlier = panel()
            other = gr.Textbox(
                "", label="A project somewhere else", placeholder="Its folder, then Enter", max_lines=1, visible=own
            )
            packed = gr.UploadButton("Open a downloaded project", file_types=[".zip"], elem_id="packed")
            erase = gr.Button("Erase all my data now", variant="stop", visible=not own)

    def open_demo(request: gr.Request) -> tuple[str, Any]:
        opening.create_demo(folder := workspace.rooms.place_for(caller := caller_of(request), "demo"))
        return workspace.add(caller, folder), gr.skip()

    def open_other(text: str, request: gr.Request) -> str:
        return workspace.add(caller := caller_of(request), caller.path(text))

    def open_packed(file: str, request: gr.Request) -> tuple[str, Any]:
        from spectro.workflows.packing import unpack

        folder = workspace.rooms.place_for(caller := caller_of(request), Path(file).stem.removesuffix("-project"))
        unpack(Path(file), folder, trusted=caller.owner)
        return workspace.add(caller, folder), gr.skip()

    def list_projects(request: gr.Request) -> str:
        return fragment("projects", workspace.listed(caller_of(request)), own)

    def erase_all(agreed: bool, request: gr.Request) -> None:
        if agreed:
            workspace.rooms.erase(caller_of(request).key, workspace.close)

    for event in (
        demo.click(shown(open_demo), None, [opened, earlier], **BUSY),
        other.submit(shown(open_other), other, opened, **QUIET),
        packed.upload(shown(open_packed), packed, [opened, earlier], **BUSY),
        form.create.click(shown(form.make), form.inputs, [opened, form.found], **BUSY),
    ):
        event.success(None, opened, js=_GO_TO, **QUIET)
    page.load(list_projects, None, earlier, **QUIET)
    if not own:
        ask = "() => confirm('Erase all your projects and uploads from this server?')"
        erase.click(erase_all, gr.Checkbox(visible=False), js=ask, **QUIET).success(
            None, js="() => { location.href = location.pathname; }", **QUIET
        )
    triggers = [source.preview.click, source.path.submit, source.files.upload, *[page.load] * bool(source.path.value)]
    gr.on(triggers, shown(form.read), form.inputs, form.outputs, show_progress_on=form.found, **BUSY)


def _terms() -> str:
    most = limits.current
    return (
        f"Your audio goes to this server. No other visitor can see it. It is erased {rooms.IDLE_HOURS} hours after you "
        f"leave, after {rooms.LONGEST_HOURS} hours in any case, and whenever the server restarts, so download your "
        f"project on the Export tab. You can have {rooms.PROJECTS_EACH} projects, each with up to {most.clips:,} clips "
        f"of {most.clip_s:g} s and {most.sound_s / 3600:g} hours in all. A file may have "
        f"{most.upload_bytes / 1e6:g} MB, and training may take {most.job_s / 60:g} minutes."
    )
