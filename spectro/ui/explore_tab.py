"""The Explore tab: a map of the corpus, and a grid of clips to confirm or reject."""

from pathlib import Path
from typing import Any

import gradio as gr

from spectro.errors import CacheError, ProjectError, SpectroError
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import static
from spectro.ui.workspace import Workspace
from spectro.workflows.desk import Reply
from spectro.workflows.explorer import Explorer, Screenful


def build(workspace: Workspace) -> None:
    def explore(asked: dict[str, Any], request: gr.Request) -> Reply:
        try:
            caller = caller_of(request)
            opened = workspace.get(caller, asked["project"])
            caller.seat.require_lead()  # The map shows everyone's labels.
            explorer = Explorer(opened.session, caller.seat.reviewer)
            match asked["name"]:
                case "media":
                    return opened.desk.media(asked["clip"], {})
                case "grid":
                    return explorer.grid(like=asked["like"], seek=asked["seek"])
                case "judge":
                    return explorer.judge(Screenful.model_validate(asked))
                case "undo":
                    return explorer.undo()
                case "example":
                    if not workspace.rooms.holds(caller, asked["path"]):
                        raise ProjectError("Upload the example again.")
                    return explorer.example(Path(asked["path"]))
            return explorer.map(asked["colour_by"])
        except CacheError:
            opened.session.report_damage()
            return {"error": CacheError.MENDING}
        except SpectroError as error:
            return {"error": str(error)}

    gr.HTML(
        workspace.default,
        html_template=static("explore.html"),
        js_on_load=static("common.js", "stage.js", "explore.js"),
        server_functions=[explore],
        apply_default_css=False,
        elem_id="explore",
        elem_classes="sp-screen",
    )
