"""How far apart two arrays are."""

import numpy as np


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def gradient_error(run, expected):
    """Between two runs that have just taken a step with KEEP_GRADIENT."""
    return relative_error(run.flat("first_moment"), expected.flat("first_moment"))
