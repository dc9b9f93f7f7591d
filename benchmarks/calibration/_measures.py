"""What a trial on one random truth reports, and how that is summed up and judged.

A measure is named `kind: what`. Its kind says how the trials' numbers become one figure.
"""

import numpy as np

Z = 1.959964
# The range in which a rate holds over a whole family, and in each class.
RULES = {"covers": ((0.93, 0.975), (0.90, 1)), "size": ((0, 0.065), (0, 0.10))}


def covers(estimate, truth):
    return np.mean((estimate.lower <= truth) & (truth <= estimate.upper))


def band(name, first, second, truth):
    """Coverage, and the width over the oracle's, from two fits to fresh copies of one truth.

    The oracle knows the estimate's spread, of which the two values' difference is one draw.
    """
    inside = [covers(one, truth) for one in (first, second)]
    widths = (first.upper - first.lower + second.upper - second.lower) / 2
    spreads = (first.value - second.value) / np.sqrt(2)
    shares = 2 * Z * spreads / np.where(widths > 0, widths, np.inf)
    return {f"covers: {name}": np.mean(inside), f"width: {name}": np.mean(shares**2)}


def by_size(value, edges, noun):
    """The class of `value`, such as `300 to 999 rows`."""
    place = np.searchsorted(edges, value, side="right")
    if place in (0, len(edges)):
        return f"under {edges[0]} {noun}" if place == 0 else f"{edges[-1]} {noun} or more"
    return f"{edges[place - 1]} to {edges[place]} {noun}"


def figure(measure, outcomes):
    """The figure of some trials, and its standard error."""
    mean, error = outcomes.mean(), outcomes.sem()
    if measure.startswith("width"):
        return mean**-0.5, error * mean**-1.5 / 2
    return mean, error


def verdict(measure, value, error, *, whole):
    """Empty if the rate is within two standard errors of its rule, or has none."""
    if (rules := RULES.get(measure.partition(":")[0])) is None:
        return ""
    low, high = rules[not whole]
    if value + 2 * error < low or (value - 2 * error > high and measure.startswith("size")):
        return "fails"
    return "too wide" if value - 2 * error > high else ""
