from .answers import Ball as Ball
from .answers import CurveEstimate as CurveEstimate
from .backtest import Backtest as Backtest
from .backtest import backtest_curves as backtest_curves
from .estimation import fit_curves as fit_curves
from .far import FAR as FAR
from .fit import CurveFit as CurveFit
from .rebuilding import rebuild_curves as rebuild_curves
