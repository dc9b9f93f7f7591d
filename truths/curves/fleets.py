"""Fleets of daily curves whose errors share a common part."""

import numpy as np
import pandas as pd

from truths.curves.records import truth


def fleet(sites, days, rng, *, shared=0.5, points=24, start="2023-01-02"):
    """A long table of `site`, `time` and `load`. `shared` is the errors' correlation."""
    rng, law = np.random.default_rng(rng), truth("local", points)
    times = pd.date_range(start, periods=days * points, freq=pd.Timedelta(days=1) / points)
    usual = (
        20 + 4 * np.sin(np.pi * np.arange(points) / points) - 3 * (np.arange(days)[:, None] % 7 > 4)
    )
    common, parts = law.simulate(days, rng)[0], []
    for site in range(sites):
        noise = np.sqrt(shared) * common + np.sqrt(1 - shared) * law.simulate(days, rng)[0]
        load = np.exp(rng.normal(0, 0.5)) * (usual + noise)
        parts.append(pd.DataFrame({"site": f"s{site}", "time": times, "load": load.ravel()}))
    return pd.concat(parts, ignore_index=True)
