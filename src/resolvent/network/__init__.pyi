from .causal import physical_dependence as physical_dependence
from .covariance import CovarianceOperator as CovarianceOperator
from .covariance import Projection as Projection
from .decay import Decay as Decay
from .nonlinear import TVARCH as TVARCH
from .nonlinear import StochasticRecurrence as StochasticRecurrence
from .tvvar import TVVAR as TVVAR
from .tvvma import TVVMA as TVVMA
