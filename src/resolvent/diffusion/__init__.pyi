from .efficiency import EfficiencyBound as EfficiencyBound
from .efficiency import InformationOperator as InformationOperator
from .estimation import fit_diffusion as fit_diffusion
from .fit import DiffusionFit as DiffusionFit
from .model import Diffusion as Diffusion
from .planning import ExperimentPlan as ExperimentPlan
