"""Spreads and trends along the last axis, in any units."""

import numpy as np

from ..core.types import FloatArray


def spread(values: FloatArray, ddof: int = 0) -> FloatArray:
    """The standard deviation along the last axis, with no overflow in extreme units."""
    shifted = values - values[..., :1]
    unit = np.abs(shifted).max(axis=-1, keepdims=True)
    shifted /= unit + (unit == 0)
    shifted -= shifted.sum(axis=-1, keepdims=True) / values.shape[-1]
    squares = np.einsum("...i,...i", shifted, shifted)
    return np.asarray(np.sqrt(squares / (values.shape[-1] - ddof)) * unit[..., 0])


def standardised(values: FloatArray) -> FloatArray:
    """`values` with mean 0 and variance 1 along the last axis; zeros where they are constant."""
    scale = spread(values)[..., None]
    return np.asarray(
        (values - values.mean(axis=-1, keepdims=True)) / np.where(scale, scale, np.inf)
    )


def polynomial_part(values: FloatArray, position: FloatArray, degree: int) -> FloatArray:
    """The least-squares polynomial in `position` through each row of `values`."""
    centred = standardised(position)
    basis = np.polynomial.legendre.legvander(centred / (np.abs(centred).max() or 1), degree)
    inverse = np.linalg.pinv(np.einsum("ni,nj->ij", basis, basis), hermitian=True)
    return np.asarray(
        np.einsum("ki,ni->kn", np.einsum("kn,ni->ki", values, basis) @ inverse, basis)
    )
