"""The Review tab. It is one HTML component, so that a key press never waits for Gradio's queue."""

from typing import Any

import gradio as gr

from spectro.errors import SpectroError
from spectro.ui.parts import static
from spectro.ui.workspace import Workspace
from spectro.workflows.desk import Action, Exchange, Reply


def build(workspace: Workspace) -> None:
    def desk(request: dict[str, Any]) -> Reply:
        try:
            own = workspace.get(request["project"]).desk
            match request["name"]:
                case "exchange":
                    return own.exchange(Exchange.model_validate(request))
                case "media":
                    return own.media(request["clip"], request["view"])
                case "explain":
                    return own.explanation(
                        request["clip"], start_s=request["start_s"], end_s=request["end_s"], top_hz=request["top_hz"]
                    )
                case "act":
                    return own.act(Action.model_validate(request["action"]))
            return own.about()
        except SpectroError as error:
            return {"error": str(error)}

    gr.HTML(
        workspace.default,
        html_template=static("review.html"),
        js_on_load=static("common.js", "outbox.js", "stage.js", "loop.js", "screen.js", "review.js"),
        server_functions=[desk],
        apply_default_css=False,
        elem_id="review",
        elem_classes="sp-screen",
    )
