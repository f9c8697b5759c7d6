"""Redraw docs/images by running the commands that the pages themselves show.

Usage: python docs/make_pictures.py [FOLDER]
"""

import contextlib
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner

from circuitsim.cli import commands

DOCS = Path(__file__).resolve().parent
PAGES = ("tutorial.md", "pictures.md")
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def follow(page: str) -> None:
    """Save the page's titled blocks, and run its commands."""
    for language, title, body in BLOCK.findall(page):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        for line in re.findall(r"^\$ circuitsim (.*)", body, re.MULTILINE) if language == "console" else ():
            result = CliRunner().invoke(commands, shlex.split(line), catch_exceptions=False)
            # Exit code 1 is fine: some of the circuits fail on purpose.
            if result.exit_code > 1:
                sys.exit(result.output)


def main(folder: Path) -> None:
    for name in PAGES:
        page = (DOCS / name).read_text(encoding="utf-8")
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            shutil.copytree(DOCS.parent / "circuits", "circuits")
            follow(page)
            for picture in re.findall(r"\]\(images/(.+?)\)", page):
                shutil.copyfile(picture, folder / picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else DOCS / "images")
