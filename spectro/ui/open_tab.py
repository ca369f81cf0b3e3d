"""The Open tab: preview a source, say what its labels are, and make the project."""

from dataclasses import replace
from typing import Any

import gradio as gr

from spectro.corpus.cutting import Arrangement
from spectro.corpus.sources import as_path
from spectro.errors import ProjectError
from spectro.store import recent
from spectro.ui.parts import BUSY, QUIET, fragment, panel, shown
from spectro.ui.source_form import SourceForm, Values
from spectro.ui.workspace import Workspace
from spectro.workflows import opening
from spectro.workflows.classes import split_names
from spectro.workflows.preview import preview

_GO_TO = "(key) => { if (key) location.search = `?project=${key}`; }"
_NONE = ("None", "")


def build(workspace: Workspace, page: gr.Blocks, start: str) -> None:
    opened = gr.Textbox("", visible=False)
    with gr.Row():
        with gr.Column(scale=5):
            panel(fragment("heading", "Open your recordings", "They stay on this computer, and are never changed."))
            source = SourceForm(start)
            form = _ProjectForm(workspace, source)
        with gr.Column(scale=2):
            panel(
                fragment(
                    "heading",
                    "No recordings at hand?",
                    "Background, helicopter and drone sounds, synthesised on the spot.",
                )
            )
            demo = gr.Button("Try the demo")
            panel(fragment("heading", "Earlier projects", ""))
            earlier = panel()
            other = gr.Textbox("", label="A project somewhere else", placeholder="Its folder, then Enter", max_lines=1)

    def open_demo() -> tuple[str, Any]:
        opening.create_demo(folder := recent.free_folder("demo"))
        return workspace.add(folder), gr.skip()

    for event in (
        demo.click(shown(open_demo), None, [opened, earlier], **BUSY),
        other.submit(shown(lambda text: workspace.add(as_path(text))), other, opened, **QUIET),
        form.create.click(shown(form.make), form.inputs, [opened, form.found], **BUSY),
    ):
        event.success(None, opened, js=_GO_TO, **QUIET)
    page.load(lambda: fragment("projects", recent.projects()), None, earlier, **QUIET)
    triggers = [
        source.preview.click,
        source.path.submit,
        source.files.upload,
        *([page.load] if source.path.value else []),
    ]
    gr.on(triggers, shown(form.read), form.inputs, form.outputs, show_progress_on=form.found, **BUSY)


class _ProjectForm:
    def __init__(self, workspace: Workspace, source: SourceForm) -> None:
        self._workspace, self._source = workspace, source
        self.draft = gr.State(delete_callback=lambda draft: draft and draft.discard())
        self.found = panel(min_height=60, elem_id="preview")
        with gr.Column(visible=False) as self.rest:
            with gr.Row():
                self.classes = gr.Textbox(
                    "",
                    label="Classes",
                    info="With commas between them, or one on each line",
                    placeholder="PA, TA",
                    max_lines=6,
                )
                self.pattern = gr.Textbox(
                    "",
                    label="File-name pattern (optional)",
                    info="Each name in braces becomes a field",
                    placeholder="{participant}_block{block}_{take}",
                    max_lines=1,
                )
            with gr.Row():
                self.label_from = gr.Dropdown(
                    [], label="Existing labels", info="Where they are, if anywhere", allow_custom_value=True
                )
                self.group = gr.Dropdown(
                    [], label="Group (optional)", info="Such as the speaker or the site", allow_custom_value=True
                )
                self.name = gr.Textbox(
                    "", label="Project name", info="A folder of this name is made for it", max_lines=1
                )
            self.trust = gr.Radio(
                [("need checking", "check"), ("are known facts", "known"), ("should be ignored", "ignore")],
                value="check",
                label="The existing labels",
                visible=False,
            )
            with gr.Accordion("More settings", open=False):
                with gr.Row():
                    self.bound = gr.Number(
                        2, label="Wrong labels allowed (%)", info="An audit takes about 300 labels divided by this"
                    )
                    self.expected = gr.Dropdown(
                        [],
                        label="Expected answer",
                        info="Clips that contradict this field are checked",
                        allow_custom_value=True,
                    )
                    encoders = [
                        ("Standard", "default"),
                        ("Hard speech (slower)", "speech"),
                        ("Built-in (no download)", "builtin"),
                    ]
                    self.encoder = gr.Dropdown(
                        encoders,
                        value="default",
                        label="Encoder",
                        info="Or type a Hub model or a folder",
                        allow_custom_value=True,
                    )
                with gr.Row():
                    self.several = gr.Checkbox(
                        label="A clip can have several labels", info="In a cell, with ; or , between them"
                    )
                    self.channel = gr.Number(0, label="Channel", info="0: all that carry sound", minimum=0, precision=0)
            self.create = gr.Button("Create the project", variant="primary")
        self.inputs = source.inputs | {
            self.draft,
            self.classes,
            self.pattern,
            self.label_from,
            self.group,
            self.name,
            self.trust,
            self.bound,
            self.expected,
            self.encoder,
            self.several,
            self.channel,
        }
        self.outputs = [
            self.draft,
            self.found,
            self.rest,
            self.pattern,
            self.classes,
            self.label_from,
            self.group,
            self.expected,
            self.name,
            self.trust,
        ]
        changes = [self.pattern.blur, self.pattern.submit, self.label_from.select, self.several.input]
        changes += [source.window.blur, source.hop.blur, source.gap.blur, source.detect.input, source.background.blur]
        gr.on(changes, shown(self.rearrange), self.inputs, self.outputs, **QUIET)

    def read(self, values: Values, progress: gr.Progress = gr.Progress()) -> Values:
        source, options, name = self._source.read(values)

        def report(done: int, total: int | None) -> None:
            if done % 100 == 1:
                progress((done, total), "Reading", unit="recordings")

        draft = opening.Draft(source, options, report, near=recent.home())
        if values[self.draft]:
            values[self.draft].discard()
        fresh = {self.draft: draft, self.label_from: "", self.pattern: "", self.group: "", self.expected: ""}
        return self.rearrange(values | fresh) | {
            self.draft: draft,
            self.pattern: "",
            self.rest: gr.update(visible=True),
            self.name: recent.free_folder(name).name,
        }

    def rearrange(self, values: Values) -> Values:
        draft, how = values[self.draft], self._arrangement(values)
        if not draft:
            return {self.found: gr.skip()}
        found = preview(draft, how)
        plain = draft.corpus(replace(how, label_from=None)) if how.label_from else found.corpus
        fields = [(name, name) for name in found.corpus.fields]

        def choose(part: Any, choices: list[tuple[str, str]]) -> Any:
            return gr.update(choices=choices, value=values[part] if values[part] in dict(choices).values() else "")

        sources = [
            ("The label column" if plain.labels else "None", ""),
            *(("Folder names" if name == "folder" else name, name) for name in plain.fields),
        ]
        return {
            self.found: fragment("preview", found),
            self.classes: "\n".join(found.corpus.classes)
            if found.corpus.classes and values[self.trust] != "ignore"
            else gr.skip(),
            self.label_from: choose(self.label_from, sources),
            self.group: choose(self.group, [_NONE, *fields]),
            self.expected: choose(self.expected, [_NONE, *fields]),
            self.trust: gr.update(visible=bool(found.corpus.labels)),
        }

    def make(self, values: Values) -> tuple[str, Any]:
        if not values[self.draft]:
            raise ProjectError("The preview has expired. Press Preview again.")
        choices = opening.Choices(
            classes=split_names(values[self.classes]),
            arrangement=self._arrangement(values),
            labels=values[self.trust],
            group=values[self.group] or None,
            expected=values[self.expected] or None,
            # Left as it is, the bound may be tightened to cover a rare class.
            max_error=None if values[self.bound] in (2, None) else values[self.bound] / 100,
            encoder=values[self.encoder] or "default",
        )
        values[self.draft].create(folder := recent.free_folder(values[self.name]), choices)
        values[self.draft].discard()
        return self._workspace.add(folder), gr.skip()

    def _arrangement(self, values: Values) -> Arrangement:
        return replace(
            self._source.cutting(values),
            pattern=values[self.pattern].strip() or None,
            label_from=values[self.label_from] or None,
            multi_label=values[self.several],
            channel=values[self.channel] or None,
        )
