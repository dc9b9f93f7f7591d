import json

import pandas as pd
import pytest

from resolvent.cli.main import main


class Shell:
    """Runs commands in an empty folder, on a frame that it saves there as data.csv."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, line, frame=None):
        if isinstance(frame, pd.DataFrame):
            frame.to_csv("data.csv", index=frame.index.name is not None)
        return main(line.split() if isinstance(line, str) else line), *self.capsys.readouterr()

    def text(self, line, frame=None):
        status, out, error = self.run(line, frame)
        assert (status, error) == (0, "")
        return out

    def json(self, line, frame=None):
        words = line.split() if isinstance(line, str) else line
        return json.loads(self.text([*words, "--json"], frame))

    def refusal(self, line, frame=None):
        status, out, error = self.run(line, frame)
        assert (status, out, error.count("\n")) == (2, "", 1)
        return error


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)
