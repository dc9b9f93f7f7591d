"""Units, origin, column order and container change no conclusion, and the input is not touched."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.robustness.jobs import JOBS

each_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
quick = settings(max_examples=4, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 1)
# The fits stop iterating at a tolerance, so rounding may move their last step.
CLOSE = {"rtol": 1e-3, "atol": 1e-3}


@each_job
@quick
@given(seed=seeds, power=st.floats(-12, 12), origin=st.floats(-1e6, 1e6))
@example(seed=0, power=150.0, origin=3.0)
@example(seed=0, power=-150.0, origin=-3.0)
def test_units_and_origin(job, seed, power, origin):
    unit = 10**power
    fit, plain = job.fit(unit * (job.data(seed) + origin)), job.fitted(seed)
    np.testing.assert_allclose(job.level(fit) / unit - origin, job.level(plain), **CLOSE)
    np.testing.assert_allclose(job.pure(fit), job.pure(plain), **CLOSE)


@quick
@given(seed=seeds, order=st.permutations(range(3)), powers=st.tuples(*[st.floats(-15, 15)] * 3))
def test_a_network_in_any_column_order_and_any_units_of_each(seed, order, powers):
    job = JOBS["network"]
    frame = pd.DataFrame(job.data(seed) * 10 ** np.array(powers))[order]
    found, plain = (
        fit.granger().set_index(["source", "target"]).sort_index()
        for fit in (job.fit(frame), job.fitted(seed))
    )
    pd.testing.assert_frame_equal(found, plain, **CLOSE)


def test_curves_with_their_points_in_any_order():
    job = JOBS["curves"]
    shuffled = job.frame(job.data())[["3", "0", "5", "1", "2", "4"]]
    forecast = job.fit(shuffled).forecast().to_frame().droplevel(0)["value"]
    in_order = forecast.sort_index(key=lambda points: points.astype(float))
    np.testing.assert_allclose(in_order, job.fitted().forecast().value[0], **CLOSE)


@each_job
@pytest.mark.parametrize(
    "container",
    [np.ndarray.tolist, np.asfortranarray, pd.DataFrame, lambda x: pl.DataFrame(x, orient="row")],
    ids=["list", "by columns", "pandas", "polars"],
)
def test_any_container_gives_the_same_and_stays_as_it_was(job, container):
    data = container(job.data())
    fit = job.fit(data)
    np.testing.assert_allclose(job.level(fit), job.level(job.fitted()), rtol=1e-9)
    np.testing.assert_array_equal(np.asarray(data), job.data())


@each_job
def test_rows_with_times_in_any_order(job):
    frame = pd.DataFrame(job.data()).set_axis(pd.Index(range(job.shape[0]), name="time"))
    shuffled = frame.sample(frac=1, random_state=0)
    before = shuffled.copy()
    np.testing.assert_allclose(job.level(job.fit(shuffled)), job.level(job.fitted()), rtol=1e-9)
    pd.testing.assert_frame_equal(shuffled, before)


@each_job
def test_a_fit_does_not_follow_later_changes_to_its_data(job):
    data = job.data()
    fit = job.fit(data)
    data[:] = 0
    np.testing.assert_array_equal(job.level(fit), job.level(job.fitted()))
    assert fit.summary() == job.fitted().summary()
