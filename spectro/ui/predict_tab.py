"""The Predict tab, and the /predict endpoint."""

from pathlib import Path
from typing import Any

import gradio as gr

from model_card.markdown import share
from spectro.corpus.annotation_writers import FORMATS
from spectro.corpus.export import export_table
from spectro.models.model import Model, load_model
from spectro.ui.access.callers import caller_of
from spectro.ui.access.rooms import IDLE_HOURS
from spectro.ui.parts import BUSY, fragment, panel, shown
from spectro.ui.workspace import Workspace
from spectro.workflows import predicting
from spectro.workflows.classes import split_names


def build(workspace: Workspace) -> None:
    hosting = workspace.hosting
    default_model = hosting.model if hosting.own else ""
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            panel(
                fragment("heading", "Predict", "A long recording is cut into windows, and their answers are averaged.")
            )
            if workspace.model:
                panel(fragment("notice", _about(workspace.model)))
            name = gr.Textbox(
                default_model,
                visible=hosting.own,
                label="Model",
                placeholder="This project's",
                info="Or a saved model's folder, or user/name on the Hub",
                max_lines=1,
            )
            with gr.Tabs():
                with gr.Tab("File"):
                    upload = gr.File(label="Recording", height=150, elem_id="recording")
                with gr.Tab("Microphone"):
                    microphone = gr.Audio(sources=["microphone"], type="filepath", label="Recording")
            with gr.Accordion("Speaker, for models that use it", open=False), gr.Row():
                age = gr.Textbox("", label="Age", max_lines=1, min_width=80)
                sex = gr.Textbox("", label="Sex", placeholder="M or F", max_lines=1, min_width=80)
            again = gr.Button("Predict", variant="primary")
            with gr.Accordion("Events as an annotation file", open=False):
                kind = gr.Dropdown(["csv", *FORMATS], value="raven", label="Events format")
                ignored = gr.Textbox("", label="Classes that mean nothing", placeholder="background", max_lines=1)
                write = gr.Button("Write the events")
                events = gr.File(label="Events", interactive=False, height=80, elem_id="events")
        with gr.Column(scale=4):
            result = panel(min_height=120, elem_id="prediction")
    last = gr.State()

    def model_for(file: str | None, source: str, request: gr.Request) -> Model:
        if source := source.strip() or default_model:
            caller_of(request).require_owner()
        model = load_model(source) if source else workspace.model or workspace.of(request).project.model(rescored=False)
        predicting.require_recording(file)
        return model

    def show(file: str, source: str, years: str, female: str, request: gr.Request) -> Any:
        model = model_for(file, source, request)
        found = predicting.illustrated(model, file, predicting.speaker_fields(model, years, female))
        return fragment("answer", *found), file

    def write_events(
        file: str, source: str, years: str, female: str, form: str, nothing: str, request: gr.Request
    ) -> str:
        model = model_for(file, source, request)
        table = model.events(file, ignore=split_names(nothing), fields=predicting.speaker_fields(model, years, female))
        path = workspace.new_folder(request) / (Path(file).stem + (FORMATS[form].suffix if form in FORMATS else ".csv"))
        export_table(table.assign(file=Path(file).name), path, format=form)
        return str(path)

    def predict(file: str, model: str = "", age: str = "", sex: str = "", request: gr.Request = None) -> dict[str, Any]:
        """The label of a recording, the probability of each class, and the same for each window."""
        loaded = model_for(file, model, request)
        return predicting.as_json(loaded, file, predicting.speaker_fields(loaded, age, sex))

    for trigger, file in ((upload.upload, upload), (microphone.stop_recording, microphone), (again.click, last)):
        trigger(shown(show), [file, name, age, sex], [result, last], **BUSY)
    write.click(shown(write_events), [last, name, age, sex, kind, ignored], events, **BUSY)
    gr.Button(visible=False).click(shown(predict), [upload, name, age, sex], gr.JSON(visible=False), api_name="predict")


def _about(model: Model) -> str:
    """What a demo's visitor should know."""
    facts = model.facts
    accuracy = f" Accuracy on held-out clips: {share(facts.scores.accuracy)}." if facts.scores else ""
    return (
        f"{facts.text.title or 'This model'} answers with one of: {', '.join(model.classes[:30])}"
        f"{' and more' * (len(model.classes) > 30)}.{accuracy} Your sound goes to this server, and is erased "
        f"{IDLE_HOURS} hours after you leave."
    )
