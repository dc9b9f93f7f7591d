"""Curves in standard units, with their missing points rebuilt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.types import FloatArray
from ..data.grid import Grid, interpolate
from .components import principal_components

_MOST_FACTORS = 32
_RECENT = 1000  # curves that teach how to rebuild the missing points
_ENOUGH_WHOLE = 30  # curves with no missing point, from which alone the factors are then taken
_REFILLS = 5
_LEAST_NOISE = 1e-8  # as a share of the largest factor's variance; it keeps the systems solvable
_BLOCK = 256  # curves rebuilt at once


@dataclass(frozen=True, kw_only=True, eq=False)
class Scaling:
    """``z = (x - centre) / unit``, where the unit makes a plain mean square of z an integral."""

    centre: FloatArray
    unit: FloatArray
    spread: FloatArray  # each point's standard deviation, in standard units
    sample: FloatArray  # recent curves in standard units, with their NaN

    @classmethod
    def of(cls, curves: FloatArray, grid: Grid) -> Self:
        """The scaling that centres `curves`, which may have NaN."""
        origin = np.fmin.reduce(curves)
        rest = curves - origin
        missing = np.isnan(rest)
        rest[missing] = 0
        size = rest.max() or np.fmax.reduce(np.abs(origin)) or 1.0
        rest /= size
        counts = np.maximum(len(curves) - missing.sum(axis=0), 1)
        mean = rest.sum(axis=0) / counts
        variances = (np.einsum("ij,ij->j", rest, rest) / counts - mean**2).clip(0)
        unit = (np.sqrt(variances @ grid.weights) or 1.0) / np.sqrt(len(grid) * grid.weights)
        centre = interpolate((origin + size * mean)[None])[0][0]
        return cls(
            centre=centre,
            unit=size * unit,
            spread=np.sqrt(variances) / unit,
            sample=(curves[-_RECENT:] - centre) / (size * unit),
        )

    def standardise(self, values: FloatArray) -> FloatArray:
        """Curves, or their first few points, in standard units."""
        points = values.shape[-1]
        standard = values - self.centre[:points]
        standard /= self.unit[:points]
        return standard

    def restore(self, standard: FloatArray) -> FloatArray:
        """Curves in the user's units."""
        return self.centre + self.unit * standard

    @cached_property
    def factors(self) -> "Factors":
        """The model by which missing points are rebuilt."""
        return Factors.of(self.sample)


@dataclass(frozen=True, kw_only=True, eq=False)
class Factors:
    """``x = loadings @ f + noise``, with f standard normal (Tipping and Bishop, 1999)."""

    loadings: FloatArray  # (points, k)
    noise: float  # its variance at each point

    @classmethod
    def of(cls, curves: FloatArray) -> "Factors":
        """From the whole curves if there are enough, or else by refilling the others in turn."""
        whole = curves[~np.isnan(curves).any(axis=1)]
        count, points = curves.shape
        if len(whole) >= min(_ENOUGH_WHOLE, 0.8 * count):
            return cls._of_whole(whole, min(points - 1, len(whole) // 3))
        rank = max(min(points, count) // 3, 1)
        filled = interpolate(curves)[0]
        for _ in range(_REFILLS):
            factors = cls._of_whole(filled, rank)
            filled = factors.rebuild(curves)[0]
        return factors

    @classmethod
    def _of_whole(cls, curves: FloatArray, rank: int) -> "Factors":
        basis = principal_components(curves, min(rank, _MOST_FACTORS))
        rest = np.vdot(curves, curves) / len(curves) - basis.variances.sum()
        least = _LEAST_NOISE * basis.variances.max(initial=_LEAST_NOISE)
        noise = max(rest / (curves.shape[1] - len(basis)), least)
        return cls(
            loadings=basis.functions * np.sqrt((basis.variances - noise).clip(0)), noise=noise
        )

    def rebuild(self, curves: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each NaN's conditional mean given the rest of its curve, and its standard deviation."""
        filled, doubt = curves.copy(), np.zeros(curves.shape)
        points, rank = self.loadings.shape
        products = np.einsum("pi,pj->pij", self.loadings, self.loadings).reshape(points, rank**2)
        for start in range(0, len(curves), _BLOCK):
            block = slice(start, start + _BLOCK)
            known = ~np.isnan(curves[block])
            systems = (known @ products).reshape(len(known), rank, rank) + self.noise * np.eye(rank)
            inverses = np.linalg.inv(systems)
            evidence = np.where(known, curves[block], 0) @ self.loadings
            means = np.einsum("nij,nj->ni", inverses, evidence) @ self.loadings.T
            variances = self.noise * (1 + inverses.reshape(len(known), rank**2) @ products.T)
            filled[block] = np.where(known, curves[block], means)
            doubt[block] = np.where(known, 0, np.sqrt(variances.clip(0)))
        return filled, doubt
