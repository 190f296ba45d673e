import shlex

import pytest

from fastclust.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Return its output or, if it `fails`, its error."""
    monkeypatch.chdir(tmp_path)

    def command(line, *, fails=False):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        assert not fails or printed.err.count("\n") <= 2
        return " ".join((printed.err if fails else printed.out).split())

    return command


@pytest.fixture
def people(tmp_path):
    """Three groups of twenty. Row 7 lacks its age."""
    lines = ["ID,town,age,income"]
    for i in range(60):
        age = "NA" if i == 7 else 20 + 20 * (i % 3) + i % 4
        lines.append(f"{i + 1:04},{'abc'[i % 3]},{age},{10_000 * (1 + i % 3) + 37 * (i * 7 % 20)}")
    (tmp_path / "people.csv").write_text("\n".join(lines) + "\n")
    return lines
