"""Noise for release, drawn by OpenDP."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from ...core.optional import require
from ...core.types import BoolArray, FloatArray

# Noise is drawn on a grid this many binary digits below the sensitivity, which is much faster than
# that of all floats. Rounding to it adds as much to the sensitivity, so the scale is raised alike.
_DIGITS = 48
_FINEST = -1074


def add_laplace(values: FloatArray, scale: float, sensitivity: float) -> FloatArray:
    """`values` plus independent Laplace noise."""
    mechanism = noise_mechanism(values.size, scale, sensitivity, gaussian=False)
    return np.reshape(mechanism(values.ravel().tolist()), values.shape)


def add_gaussian(values: FloatArray, scale: float, sensitivity: float) -> FloatArray:
    """`values` plus independent Gaussian noise."""
    mechanism = noise_mechanism(values.size, scale, sensitivity, gaussian=True)
    return np.reshape(mechanism(values.ravel().tolist()), values.shape)


def noise_mechanism(size: int, scale: float, sensitivity: float, *, gaussian: bool) -> Any:
    """OpenDP's measurement, as private as continuous noise of that `scale`."""
    dp = _opendp()
    domain = dp.vector_domain(dp.atom_domain(T=float, nan=False), size=size)
    make, metric = (
        (dp.m.make_gaussian, dp.l2_distance) if gaussian else (dp.m.make_laplace, dp.l1_distance)
    )
    grid = max(math.floor(math.log2(sensitivity) - math.log2(size)) - _DIGITS - 2, _FINEST)
    return make(domain, metric(T=float), scale * (1 + 2.0**-_DIGITS), k=grid)


def flip_bits(bits: BoolArray, chance: float) -> BoolArray:
    """`bits`, each reversed with that `chance`."""
    dp = _opendp()
    domain = dp.bitvector_domain(max_weight=len(bits))
    # OpenDP's parameter is the chance that a bit is replaced by a fair coin.
    mechanism = dp.m.make_randomized_response_bitvec(domain, dp.discrete_distance(), 2 * chance)
    released = np.frombuffer(mechanism(np.packbits(bits).tobytes()), dtype=np.uint8)
    return np.unpackbits(released, count=len(bits)).astype(bool)


def _opendp() -> ModuleType:
    dp = require("opendp.prelude", extra="privacy")
    dp.enable_features("contrib")  # OpenDP keeps even its basic mechanisms behind this switch
    return dp
