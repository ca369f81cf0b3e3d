"""The second half of the Open tab: what a source holds, and what its project is to be."""

from dataclasses import replace
from typing import Any

import gradio as gr

from spectro.corpus.cutting import Arrangement
from spectro.encoders.catalogue import QUICK_PRESETS
from spectro.errors import ProjectError
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import QUIET, fragment, panel, shown
from spectro.ui.source_form import SourceForm, Values
from spectro.ui.workspace import Workspace
from spectro.workflows import opening
from spectro.workflows.classes import split_names
from spectro.workflows.preview import preview

_NONE = ("None", "")


class ProjectForm:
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
                        [choice for choice in encoders if source.own or choice[1] in QUICK_PRESETS],
                        value="default",
                        label="Encoder",
                        info="Or type a Hub model or a folder" * source.own,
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

    def read(self, values: Values, request: gr.Request, progress: gr.Progress = gr.Progress()) -> Values:
        caller, rooms = caller_of(request), self._workspace.rooms
        source, options, name = self._source.read(values, caller)
        folder = rooms.place_for(caller, name)

        def report(done: int, total: int | None) -> None:
            if done % 100 == 1:
                progress((done, total), "Reading", unit="recordings")

        draft = opening.Draft(source, options, report, near=folder.parent)
        if values[self.draft]:
            values[self.draft].discard()
        fresh = {self.draft: draft, self.label_from: "", self.pattern: "", self.group: "", self.expected: ""}
        return self.rearrange(values | fresh) | {
            self.draft: draft,
            self.pattern: "",
            self.rest: gr.update(visible=True),
            self.name: folder.name,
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

    def make(self, values: Values, request: gr.Request) -> tuple[str, Any]:
        caller = caller_of(request)
        if (values[self.encoder] or "default") not in QUICK_PRESETS:
            caller.require_owner()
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
        values[self.draft].create(folder := self._workspace.rooms.place_for(caller, values[self.name]), choices)
        values[self.draft].discard()
        return self._workspace.add(caller, folder), gr.skip()

    def _arrangement(self, values: Values) -> Arrangement:
        return replace(
            self._source.cutting(values),
            pattern=values[self.pattern].strip() or None,
            label_from=values[self.label_from] or None,
            multi_label=values[self.several],
            channel=values[self.channel] or None,
        )
