"""A Space, as near as it can be had here: its repo's files alone, its variables, and HTTPS in front."""

import os
import shutil
import subprocess
import sysconfig
import venv

import huggingface_hub

from benchmarks.browser import free_port
from benchmarks.network import Relay
from tests.support.openid import CLIENT_ID, CLIENT_SECRET


def python_without_spectro(folder):
    """A new environment that has all the libraries, and not the checkout."""
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python"


class Space:
    def __init__(self, hub, files, secrets, folder):
        self.hub, self.files, self.secrets, self.disk = hub, files, secrets, folder / "disk"
        self.python, self.port, self.process = python_without_spectro(folder / "python"), free_port(), None
        self.relay = Relay(self.port, tls=True)
        self.url = self.relay.url

    def start(self, **more):
        """On an empty disk. Only the encoders are there already, to save the download."""
        shutil.rmtree(self.disk, ignore_errors=True)
        for name, content in self.files.items():
            (self.disk / "app" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.disk / "app" / name).write_bytes(content)
        (cache := self.disk / "home/hub").mkdir(parents=True)
        for name in ("models--openai--whisper-tiny", "models--microsoft--resnet-18"):
            if os.path.isdir(kept := os.path.join(os.environ["HF_HUB_CACHE"], name)):
                (cache / name).symlink_to(kept)
        card = huggingface_hub.SpaceCard(self.files["README.md"].decode()).data.to_dict()
        variables = {
            name: os.environ[name] for name in ("PATH", "HF_ENDPOINT", "HF_HUB_DISABLE_XET", "OMP_NUM_THREADS")
        }
        variables |= {"HOME": str(self.disk), "TMPDIR": str(self.disk), "HF_HOME": str(cache.parent)}
        variables |= {"SYSTEM": "spaces", "SPACE_ID": "me/space", "SPACE_HOST": self.relay.host}
        variables |= {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(self.port)}
        variables |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        if card.get("hf_oauth"):
            variables |= {"OAUTH_CLIENT_ID": CLIENT_ID, "OAUTH_CLIENT_SECRET": CLIENT_SECRET}
            variables |= {"OAUTH_SCOPES": " ".join(["openid", "profile", *card["hf_oauth_scopes"]])}
            variables |= {"OPENID_PROVIDER_URL": self.hub.url}
        self.process = subprocess.Popen(
            [self.python, "-u", card["app_file"]],
            cwd=self.disk / "app",
            env=variables | self.secrets | more,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert any("spectro is at" in line for line in self.process.stdout)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()


def sign_in(page, user):
    page.get_by_role("link", name="Sign in with Hugging Face").click()
    page.get_by_label("Account").fill(user)
    page.get_by_role("button", name="Authorize").click()
