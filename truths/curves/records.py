"""Series of curves whose conditional means are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

KINDS = ("smooth", "local", "diagonal", "low rank")


@dataclass(frozen=True)
class Truth:
    operator: np.ndarray
    noise: np.ndarray

    def simulate(self, count, rng, *, tails=None, scales=1.0):
        """The curves and each one's conditional mean. `tails` is Student's degrees of freedom."""
        rng, warm_up = np.random.default_rng(rng), 60
        shocks = rng.standard_normal((warm_up + count, len(self.noise)))
        shocks = shocks @ np.linalg.cholesky(self.noise).T
        if tails:
            shocks /= np.sqrt(rng.chisquare(tails, (len(shocks), 1)) / tails)
        shocks[warm_up:] *= np.reshape(scales, (-1, 1))
        curves = shocks.copy()
        for row in range(1, len(curves)):
            curves[row] += self.operator @ curves[row - 1]
        return curves[warm_up:], (curves - shocks)[warm_up:]


def truth(kind="smooth", points=24, norm=0.8):
    """An operator of this norm, with noise to suit it."""
    t = (np.arange(points) + 0.5) / points
    apart = np.abs(t[:, None] - t)
    if kind == "smooth":  # a Gaussian kernel, and Brownian motion
        kernel, noise = np.exp(-(t[:, None] ** 2 + t**2) / 2), np.minimum(t[:, None], t)
    elif kind == "local":
        kernel, noise = np.exp(-(apart**2) / 0.02), np.exp(-apart / 0.1)
    elif kind == "diagonal":
        kernel, noise = np.eye(points), np.exp(-apart / 0.1) + 0.2 * np.eye(points)
    else:
        ranks = np.arange(1, 9)
        waves = np.cos(np.pi * np.outer(t, ranks - 1))
        mixing = np.sin(np.outer(ranks, ranks + 2)) / np.sqrt(np.outer(ranks, ranks))
        kernel, noise = waves @ mixing @ waves.T, waves / ranks**2 @ waves.T + 0.01 * np.eye(points)
    return Truth(norm * kernel / np.linalg.norm(kernel, 2), noise)


def load(days, rng, *, start="2021-01-04", zone=None, step="1h"):
    """A long series of `demand`, which dips at weekends and rises in both cold and heat."""
    rng = np.random.default_rng(rng)
    end = pd.Timestamp(start) + pd.Timedelta(days=days)
    times = pd.date_range(start, end, freq=step, tz=zone, inclusive="left")
    wall = times.tz_localize(None)
    day = np.asarray((wall - wall[0]).days)
    hour = np.asarray(wall.hour + wall.minute / 60)
    weather = np.convolve(rng.normal(size=days + 2), [2, 2, 2], "valid")
    temperature = 15 + weather[day] - 5 * np.cos(2 * np.pi * (hour - 3) / 24)
    holiday = (rng.random(days) < 0.05)[day] * 1.0
    mean = (
        100
        + 20 * np.sin(np.pi * hour / 24) ** 2
        - 15 * (np.asarray(wall.day_of_week >= 5))
        - 12 * holiday
    )
    mean += 3 * np.maximum(temperature - 18, 0) + np.maximum(12 - temperature, 0)
    demand = mean + 3 * truth("local").simulate(days, rng)[0][day, hour.astype(int)]
    columns = {"demand": demand, "temperature": temperature, "holiday": holiday}
    return pd.DataFrame(columns, index=times.rename("time"))


def rain(count, rng):
    """Hourly showers: nine values in ten are 0, and so are about half of the whole days."""
    rng = np.random.default_rng(rng)
    spell = np.convolve(rng.normal(size=count + 7), 0.6 ** np.arange(8), "valid")
    cloud = spell[:, None] + 0.7 * truth("local").simulate(count, rng)[0]
    return np.maximum(cloud - 1.7, 0) ** 1.5


def sunshine(count, rng):
    """Hourly solar power from a random day of the year on, so that dawn and dusk move."""
    rng = np.random.default_rng(rng)
    season = np.cos(2 * np.pi * (rng.integers(365) + np.arange(count)) / 365)[:, None]
    sun = np.maximum(0.35 * season - np.cos(2 * np.pi * (np.arange(24) + 0.5) / 24), 0)
    return sun / (1 + np.exp(-1.5 * truth("smooth").simulate(count, rng)[0] - 0.5))


def counts(count, rng, rate=0.3):
    """Hourly Poisson counts whose rate drifts."""
    rng = np.random.default_rng(rng)
    return rng.poisson(rate * np.exp(0.4 * truth("local").simulate(count, rng)[0])) * 1.0


def wind(count, rng):
    """A turbine's share of full power, which is often exactly 0 and often exactly 1."""
    rng = np.random.default_rng(rng)
    spell = np.convolve(rng.normal(size=count + 7), 0.5 ** np.arange(8), "valid")
    return np.clip(0.4 + 0.5 * spell[:, None] + 0.2 * truth("local").simulate(count, rng)[0], 0, 1)
