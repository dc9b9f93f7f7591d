"""Noise for release, drawn by OpenDP."""

from types import ModuleType

import numpy as np

from ...core.optional import require
from ...core.types import BoolArray, FloatArray


def add_laplace(values: FloatArray, scale: float) -> FloatArray:
    """`values` plus independent Laplace noise."""
    dp = _opendp()
    domain = dp.vector_domain(dp.atom_domain(T=float, nan=False))
    mechanism = dp.m.make_laplace(domain, dp.l1_distance(T=float), scale)
    return np.reshape(mechanism(values.ravel().tolist()), values.shape)


def add_gaussian(values: FloatArray, scale: float) -> FloatArray:
    """`values` plus independent Gaussian noise."""
    dp = _opendp()
    domain = dp.vector_domain(dp.atom_domain(T=float, nan=False))
    mechanism = dp.m.make_gaussian(domain, dp.l2_distance(T=float), scale)
    return np.reshape(mechanism(values.ravel().tolist()), values.shape)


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
