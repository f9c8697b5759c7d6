import subprocess
import sys

from helpers import ROOT


def test_the_script_redraws_every_picture_in_the_docs(tmp_path):
    subprocess.run([sys.executable, ROOT / "docs" / "make_pictures.py", tmp_path], check=True)
    drawn, kept = (
        {path.name for path in folder.iterdir()} for folder in (tmp_path, ROOT / "docs" / "images")
    )
    assert drawn == kept
