"""The Model tab: training, the report, and comparing recipes."""

from typing import Any

import gradio as gr
import numpy as np

from model_card.facts import Estimate
from model_card.markdown import share
from spectro.errors import SpectroError
from spectro.models.recipe import load_recipe, recipe_names
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import BUSY, QUIET, fragment, panel, shown
from spectro.ui.workspace import Workspace
from spectro.workflows.jobs import Job
from spectro.workflows.preview import duration

_VISITORS_RECIPES = ["compact", "svm", "transfer"]
_DOING = {"embed": "Listening to the corpus first", "train": "Training", "compare": "Comparing"}


def build(workspace: Workspace, tab: gr.Tab) -> gr.Timer:
    own = workspace.hosting.own
    offered = _VISITORS_RECIPES if workspace.hosting.use == "visitors" else recipe_names()
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            panel(fragment("heading", "Train a model", "The compact CNN also retrains by itself as you label."))
            chosen = gr.Dropdown(
                offered,
                value=["compact"],
                multiselect=True,
                label="Recipe",
                info="Several make an ensemble, or can be compared",
            )
            with gr.Accordion("Change a recipe with a TOML file", open=False, visible=own):
                files = gr.File(
                    label="Used instead of the recipes above", file_types=[".toml"], file_count="multiple", height=150
                )
            about = panel()
            with gr.Row():
                train = gr.Button("Train", variant="primary", min_width=70)
                compare = gr.Button("Compare", min_width=70)
                cancel = gr.Button("Cancel", interactive=False, min_width=70)
            status = panel(elem_id="training")
        with gr.Column(scale=5):
            compared = panel()
            report = gr.Markdown(elem_id="report", latex_delimiters=[])
            test = gr.Button("Label 100 test clips", visible=False)
            plots = panel()
    timer, drawn = gr.Timer(1, active=False), gr.State()

    def recipes(names: list[str], paths: list[str] | None, request: gr.Request) -> list[str]:
        if paths or not set(names or ()) <= set(offered):  # A recipe's file can name this machine's folders.
            caller_of(request).require_owner()
        return [str(path) for path in paths] if paths else names or ["compact"]

    def describe(names: list[str], paths: list[str] | None, request: gr.Request) -> str:
        try:
            recipe = "+".join(recipes(names, paths, request))
            summary, seconds = load_recipe(recipe).summary, workspace.led(request).project.training_time_s(recipe)
        except SpectroError as error:
            return fragment("note", str(error))
        return fragment("note", f"{summary} It will take about {duration(seconds)} here.")

    def start(names: list[str], paths: list[str] | None, request: gr.Request) -> None:
        session = workspace.led(request).session
        load_recipe(recipe := "+".join(recipes(names, paths, request)))
        session.train(recipe)

    def start_comparing(names: list[str], paths: list[str] | None, request: gr.Request) -> None:
        workspace.led(request).session.compare(recipes(names, paths, request))

    def stop(request: gr.Request) -> None:
        for kind in ("train", "compare"):
            workspace.led(request).session.cancel(kind)

    def follow(request: gr.Request) -> Any:
        if not workspace.key_of(request):
            return gr.skip()
        session = workspace.led(request).session
        jobs = session.jobs.latest
        asked = [jobs[kind] for kind in jobs if kind != "embed"]
        job = next((job for job in jobs.values() if job.state == "running"), asked[-1]) if asked else None
        found = (
            {name: Estimate(**values) for name, values in jobs["compare"].result.items()} if "compare" in jobs else {}
        )
        rows = [[name, share(estimate)] for name, estimate in sorted(found.items(), key=lambda item: -item[1].value)]
        return (
            _status(job) if job else "",
            gr.update(interactive=any(job.active for job in asked)),
            fragment("table", ["Recipe", "Accuracy in grouped cross-validation"], rows) if rows else "",
            session.review.round and session.review.round.number,
        )

    def draw(request: gr.Request) -> Any:
        try:
            found = workspace.led(request).project.report()
        except SpectroError as error:
            return fragment("note", str(error)), "", gr.update(visible=False)
        return found.markdown, fragment("plots", found.plots), gr.update(visible=found.facts.scores is None)

    gr.on(
        [tab.select, chosen.input, files.change], describe, [chosen, files], about, trigger_mode="always_last", **QUIET
    )
    train.click(shown(start), [chosen, files], **QUIET)
    compare.click(shown(start_comparing), [chosen, files], **QUIET)
    cancel.click(shown(stop), **QUIET)
    timer.tick(shown(follow), None, [status, cancel, compared, drawn], **QUIET)
    gr.on(
        [tab.select, drawn.change],
        draw,
        None,
        [report, plots, test],
        show_progress_on=report,
        trigger_mode="always_last",
        **BUSY,
    )
    test.click(None, js="() => dispatchEvent(new CustomEvent('spectro:order', { detail: 'test' }))", **QUIET)
    return timer


def _status(job: Job) -> str:
    if not job.active:
        text = {"done": "Finished.", "cancelled": "Cancelled."}.get(job.state, job.error)
    elif job.state == "waiting":
        text = "Waiting for another job to end…"
    elif job.share == 1:
        text = "Measuring the result…"
    elif job.seconds_left is None:
        text = f"{_DOING[job.kind]}: starting…"
    else:
        text = f"{_DOING[job.kind]}: {job.share:.0%}, about {duration(max(job.seconds_left, 1))} left"
    losses = [part.mean() for part in np.array_split(job.losses, min(len(job.losses), 80))] if job.losses else []
    across = np.linspace(0, 100 * job.share, len(losses))
    points = " ".join(
        f"{x:.1f},{30 - 29 * loss / max(*losses, 1e-9):.1f}" for x, loss in zip(across, losses, strict=True)
    )
    return fragment("job", text, job.share if job.active else None, points)
