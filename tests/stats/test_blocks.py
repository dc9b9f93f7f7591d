"""Block resamples never join rows that a gap or a boundary parts."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from resolvent import DataError
from resolvent.stats import bootstrap
from resolvent.stats.resampling.blocks import Blocks, CutBlocks, LocalBlocks, slow_trend
from resolvent.stats.resampling.tuning import block_length
from truths.series.records import autoregression

STRETCHES = np.repeat(np.arange(5), [1, 3, 40, 2, 14])
ROWS = np.arange(60.0)[None]
LAST_ROWS = np.flatnonzero(np.diff(STRETCHES))


def drawn(scheme, table=ROWS):
    return next(scheme.resamples(table, [3000], np.random.default_rng(0)))[0]


def share_that_go_on(positions, rows):
    """How often one of `rows` is followed by the next row of the data."""
    at = np.isin(positions[:, :-1], rows)
    return np.mean(np.diff(positions)[at] == 1)


@pytest.mark.parametrize("scheme", [Blocks(length=7), CutBlocks(length=7, stretches=STRETCHES)])
def test_blocks_are_consecutive_and_cover_the_rows_evenly(scheme):
    positions = drawn(scheme).astype(int)
    assert share_that_go_on(positions, np.arange(10, 30)) == pytest.approx(6 / 7, abs=0.02)
    assert np.bincount(positions.ravel()) == pytest.approx(np.full(60, 3000), rel=0.08)


def test_local_blocks_stop_at_the_end_of_a_stretch():
    table = np.random.default_rng(1).normal(size=(1, 60))
    rest = (table - slow_trend(table))[0]
    moved = drawn(LocalBlocks(length=7, reach=10, stretches=STRETCHES), table) - slow_trend(table)
    positions = np.abs(moved[:500, :, None] - rest).argmin(axis=-1)
    assert share_that_go_on(positions, LAST_ROWS) < 0.1
    assert share_that_go_on(positions, np.arange(10, 30)) > 0.8


@pytest.mark.parametrize("broken_by", ["segments", "trials", "missing values", "missing times"])
def test_no_block_spans_a_break(broken_by):
    """Values rise by 1 within each stretch of 10 rows, and by 2 across a break."""
    values = np.arange(220.0)
    present = values % 11 < 10
    data, options = {
        "missing values": (np.where(present, values, np.nan), {}),
        "missing times": (pd.Series(values, pd.date_range("2020", periods=220))[present], {}),
    }.get(broken_by, (values[present], {broken_by: values[present] // 11}))
    resamples = []
    run = partial(bootstrap, block_length=8, n_resamples=200, rng=0, **options)
    assert "cut at gaps" in run(data, lambda x: resamples.append(x) or x[0]).summary()
    steps = np.diff(resamples[-200:])
    assert np.mean(steps == 2) < 0.01 < 0.7 < np.mean(steps == 1)  # blocks meet by chance alone


def test_sums_of_cut_blocks_have_the_law_of_built_ones():
    x = autoregression(np.random.default_rng(1), 400, 0.7)
    x[::13] = np.nan
    run = partial(bootstrap, x, block_length=10, n_resamples=3000, rng=0)
    fast, plain = run("mean"), run(lambda values, axis: values.mean(axis))
    assert scipy.stats.ks_2samp(fast.replicates, plain.replicates).statistic < 0.05


def test_the_interval_makes_up_for_the_memory_that_gaps_cut():
    rng = np.random.default_rng(2)
    series = [autoregression(rng, 1000, 0.8) for _ in range(10)]
    holed = [np.where(rng.random(1000) < 0.25, np.nan, x) for x in series]
    found = [bootstrap(x, dependence="block", n_resamples=999, rng=0) for x in holed]
    error = np.sqrt((1 + 2 * 0.75 * 0.8 / 0.2) / 750)
    assert np.mean([one.upper - one.lower for one in found]) == pytest.approx(4 * error, rel=0.15)


def test_long_blocks_on_many_stretches_are_refused():
    x = np.random.default_rng(3).normal(size=90_000)
    with pytest.raises(DataError, match="shorter block_length"):
        bootstrap(x, block_length=40_000, segments=np.arange(90_000) // 2)


def test_block_length_is_near_that_of_arch():
    # arch.bootstrap.optimal_block_length's formula gives (1.5 * 1000 * (4 / 3)**2)**(1 / 3) = 13.9.
    assert block_length(0.5, 1000) == 14
