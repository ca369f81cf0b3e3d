"""python app.py [SOURCE or PROJECT] starts the app. It is the same as `spectro app`."""

import sys

from spectro.cli import main

if __name__ == "__main__":
    main(["app", *sys.argv[1:]])
