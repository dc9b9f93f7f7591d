"""Curves that trend or are skew, drawn at random."""

import numpy as np

from truths.curves import family

KINDS = ("unit root", "unit root under noise", "fixed trend", "lognormal", "counts")


def simulate(kind, law, count, rng):
    """`count` curves of this kind, whose shocks and stationary part are those of `law`."""
    curves, means = law.simulate(count, rng)
    shocks, size = curves - means, np.sqrt(np.mean(np.square(law.root).sum(axis=1)))
    drift = size * rng.uniform(0, 0.6) * (1 + 0.3 * np.sin(np.linspace(0, 6, curves.shape[1])))
    if kind.startswith("unit root"):
        noise = rng.normal(0, size * rng.uniform(0.3, 1.5), curves.shape) * ("noise" in kind)
        return law.means[0] + np.cumsum(shocks + drift, axis=0) + noise
    if kind == "fixed trend":
        return curves + np.arange(count)[:, None] * drift / 3
    standard = (curves - curves.mean()) / curves.std()
    sizes = np.exp(rng.uniform(0.3, 0.9) * standard + rng.uniform(1, 5))
    return sizes if kind == "lognormal" else rng.poisson(sizes) * 1.0


def draw(rng):
    return rng.choice(KINDS), family.draw_law(rng), family.draw_count(rng)
