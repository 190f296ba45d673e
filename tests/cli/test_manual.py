import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md"])
def test_the_manuals_commands_run(run, people, page):
    commands = re.findall(
        r"^\$ fastclust ([^#\n]*)", (ROOT / page).read_text("utf-8"), re.MULTILINE
    )
    assert commands
    for command in commands:
        assert "sizes" in run(command)
