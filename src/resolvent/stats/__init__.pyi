from .change import change_test as change_test
from .model_selection import compare_models as compare_models
from .multiple_testing import adjust_pvalues as adjust_pvalues
from .thresholding import soft_threshold as soft_threshold
from .thresholding import sure_threshold as sure_threshold
from .thresholding import wavelet_shrink as wavelet_shrink
from .white_noise import white_noise_test as white_noise_test
