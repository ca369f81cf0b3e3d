"""Starting the app and driving its review screen in Chromium. The tests use this too."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright

APP = Path(__file__).parents[1] / "app.py"


# From the key event to the frame after the next clip is drawn and its sound is started.
STOPWATCH = """
window.waits = [];
addEventListener("keydown", (event) => { window.pressed = event.timeStamp; }, true);
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () {
  const since = window.pressed, job = document.querySelector("[data-id=job]");
  window.pressed = null;
  const note = () => waits.push([job.hidden ? "" : job.innerText, performance.now() - since]);
  if (since) requestAnimationFrame(() => setTimeout(note));
  return start.call(this);
};
"""


def chromium(playwright: Playwright) -> Browser:
    """It reaches nothing but loopback."""
    options = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def start_app(*arguments: object, port: int, home: Path, **variables: str) -> tuple[subprocess.Popen[str], str]:
    """The running process, and the address that it printed."""
    command = [sys.executable, str(APP), *map(str, arguments), "--no-browser", "--port", str(port)]
    environment = os.environ | {"SPECTRO_HOME": str(home)} | variables
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    return process, process.stdout.readline().split()[-1]


def sign_in(page: Page, url: str, name: str, password: str) -> None:
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def clip_on_screen(page: Page, *, other_than: str = "") -> str:
    """Waits for one, and returns its id."""
    script = "last => { const id = document.querySelector('.rv')?.dataset.clip; return id !== last && id; }"
    return str(page.wait_for_function(script, arg=other_than).json_value())
