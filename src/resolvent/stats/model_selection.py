"""Compare fitted models by AIC and BIC."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..core.errors import DataError
from ..core.options import check_count
from .arguments import finite


def compare_models(models: Mapping[str, tuple[float, float]], n: int) -> pd.DataFrame:
    """A table of models by their information criteria, the best BIC first.

    `models` maps a name to its maximised log-likelihood and its number of parameters (the
    effective number, for a penalised fit). All must be fitted to the same `n` observations.

    ``aic = -2 loglik + 2 parameters`` and ``bic = -2 loglik + parameters log n``. The columns
    `aic_weight` and `probability` are proportional to ``exp(-aic / 2)`` and ``exp(-bic / 2)``.
    The second approximates the posterior probability under equal prior odds, up to a factor
    that does not vanish as n grows.

    >>> table = compare_models({"line": (-104.0, 2), "parabola": (-103.5, 3)}, n=100)
    >>> table[["model", "aic", "probability"]].round(2)
          model    aic  probability
    0      line  212.0         0.86
    1  parabola  213.0         0.14
    """
    if not isinstance(models, Mapping):
        raise DataError("Give models as a dictionary: {name: (log-likelihood, parameter count)}.")
    pairs = finite(list(models.values()), "models")
    if pairs.shape != (len(models), 2) or (pairs[:, 1] < 0).any():
        raise DataError("Give each model as a pair: its log-likelihood and its parameter count.")
    loglik, parameters = pairs.T
    aic = -2 * loglik + 2 * parameters
    bic = -2 * loglik + np.log(check_count(n, "n")) * parameters
    table = pd.DataFrame(
        {
            "model": list(models),
            "loglik": loglik,
            "parameters": parameters,
            "aic": aic,
            "bic": bic,
            "aic_weight": softmax(-aic / 2),
            "probability": softmax(-bic / 2),
        }
    )
    return table.sort_values("bic", kind="stable", ignore_index=True)
