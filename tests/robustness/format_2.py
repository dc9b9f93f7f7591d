"""`python -m tests.robustness.format_2 KIND` saves a fit and its answers anew."""

import json
import sys
from pathlib import Path

import numpy as np

from tests.robustness.jobs import JOBS

FOLDER = Path(__file__).with_name("format-2")


def answers(kind, fit):
    """The value and both ends."""
    return np.reshape(JOBS[kind].level(fit), (3, -1))


if __name__ == "__main__":
    for kind in sys.argv[1:]:
        JOBS[kind].fitted().save(FOLDER / f"{kind}.npz")
        pinned = answers(kind, JOBS[kind].fitted()).tolist()
        (FOLDER / f"{kind}.json").write_text(json.dumps(pinned) + "\n")
