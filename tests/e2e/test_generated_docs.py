"""Pages that a program writes are current."""

import subprocess

from conftest import ROOT


def test_the_table_of_ops(build_folder):
    page = subprocess.check_output([build_folder / "tests" / "list_ops"], text=True)
    assert (ROOT / "docs" / "ops.md").read_text() == page
