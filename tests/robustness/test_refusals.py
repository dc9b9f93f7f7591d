"""Input past a limit is refused before it is allocated, and Ctrl-C ends a command."""

import gzip
import os
import signal
import subprocess
import sys

import pytest

from resolvent.core import limits
from tests.robustness.jobs import JOBS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's caps and pipes")

# Each input would take many gigabytes, or hours, if it were not refused first.
UNDER_A_CAP = """
import resource, sys
import numpy as np, pandas as pd
import resolvent as rv
from resolvent.core import limits

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
noise = np.random.default_rng(0).normal
endless = lambda *shape: np.broadcast_to(1.0, shape)
minutes = pd.date_range("2020", periods=5000, freq="min", unit="s")
stray = pd.Series(noise(size=5001), minutes.insert(5000, pd.Timestamp("9999-12-31")))
attempts = {
    "rows": lambda: rv.fit_diffusion(endless(10 * limits.MAX_ROWS)),
    "values": lambda: rv.fit_curves(endless(10**6, 10**4)),
    "points": lambda: rv.fit_curves(noise(size=(40, limits.MAX_POINTS + 1))),
    "series": lambda: rv.fit_network(noise(size=(2000, limits.MAX_SERIES + 1))),
    "network lags": lambda: rv.fit_network(noise(size=(10**5, 3)), lags=10**4),
    "curve lags": lambda: rv.fit_curves(noise(size=(10**5, 6)), lags=10**4),
    "resamples": lambda: rv.stats.bootstrap(noise(size=99), "mean", n_resamples=10**10),
    "file": lambda: rv.read(sys.argv[1]),
    "gzip": lambda: rv.read(sys.argv[2]),
    "stray diffusion": lambda: rv.fit_diffusion(stray),
    "stray curves": lambda: rv.fit_curves(stray, "1D"),
    "stray network": lambda: rv.fit_network(pd.concat([stray, stray.abs()], axis=1)),
}
for name, attempt in attempts.items():
    try:
        attempt()
    except rv.DataError as error:
        print(f"{name}: {error}", flush=True)
    else:
        print(f"{name}: accepted", flush=True)
"""
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def test_refusals_under_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "large.csv").open("wb") as sparse:
        sparse.truncate(limits.MAX_TABLE_BYTES + 1)
    member = gzip.compress(b"1\n" * 2**21)
    (tmp_path / "small.gz").write_bytes(member * 10_000)
    files = [tmp_path / "large.csv", tmp_path / "small.gz"]
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *files], capture_output=True, text=True, env=ONE_THREAD
    )
    assert run.returncode == 0, run.stdout + run.stderr
    refusals = dict(line.split(": ", 1) for line in run.stdout.splitlines())
    assert len(refusals) == 12
    for name, message in refusals.items():
        assert ("9999" if name.startswith("stray") else "limit") in message, name


def test_ctrl_c_ends_a_command_with_no_traceback_and_no_output(tmp_path):
    os.mkfifo(pipe := tmp_path / "data.csv")
    arguments = ["interval", pipe, "--statistic", "iqr", "--dependence", "block"]
    arguments += ["--resamples", str(limits.MAX_RESAMPLES), "--out", tmp_path / "out.csv"]
    with subprocess.Popen(
        [sys.executable, "-m", "resolvent", *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        job = JOBS["diffusion"]
        job.frame(job.data()).to_csv(pipe, index=False)  # returns once the command has read it
        command.send_signal(signal.SIGINT)
        assert command.communicate(timeout=60)[1] == b""
    assert command.returncode == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [pipe]
