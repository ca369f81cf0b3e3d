"""Make the environment in .venv if it is missing or out of date, and then use it.

    python run.py [SOURCE or PROJECT]    start the app
    python run.py test [PYTEST OPTIONS]  run the tests

It needs nothing but Python 3.11 or newer.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    lists = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(lists + os.fsencode(ROOT) + extras.encode()).hexdigest()[:12]}"
    if stamp.exists():
        return
    print("Installing spectro in .venv. The first time, this takes a few minutes.", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=ROOT, check=True)
    stamp.touch()


def install_browser() -> None:
    """The tests use a Chromium on the PATH. Failing that, Debian's if it can be installed, or else Playwright's."""
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=True)
    else:
        subprocess.run([PYTHON, "-m", "playwright", "install", "chromium"], check=True)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("spectro needs Python 3.11 or newer. Get it from https://www.python.org/downloads/")
    if arguments[:1] == ["test"]:
        install("[dev]")
        install_browser()
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, ROOT / "app.py", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the lines above say why. Mend that, and run this again.")
