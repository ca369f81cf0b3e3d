"""The Review tab. It is one HTML component, so that a key press never waits for Gradio's queue."""

from typing import Any

import gradio as gr

from spectro.errors import SpectroError
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import static
from spectro.ui.workspace import Workspace
from spectro.workflows.desk import Action, Exchange, Reply


def build(workspace: Workspace) -> None:
    def desk(asked: dict[str, Any], request: gr.Request) -> Reply:
        try:
            caller = caller_of(request)
            own = workspace.get(caller, asked["project"]).desk
            match asked["name"]:
                case "exchange":
                    return own.exchange(Exchange.model_validate(asked), caller.seat)
                case "media":
                    return own.media(asked["clip"], asked["view"])
                case "explain":
                    return own.explanation(
                        asked["clip"], start_s=asked["start_s"], end_s=asked["end_s"], top_hz=asked["top_hz"]
                    )
                case "act":
                    return own.act(Action.model_validate(asked["action"]), caller.seat)
                case "values":
                    return own.values(asked["field"])
            return own.about(caller.seat) | {"use": workspace.hosting.use}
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
