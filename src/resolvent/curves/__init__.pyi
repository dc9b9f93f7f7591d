from .answers.forecasts import Ball as Ball
from .answers.forecasts import CurveEstimate as CurveEstimate
from .backtest import Backtest as Backtest
from .backtest import backtest_curves as backtest_curves
from .estimators.rebuilding import rebuild_curves as rebuild_curves
from .fit import CurveFit as CurveFit
from .fitting import fit_curves as fit_curves
from .model.far import FAR as FAR
