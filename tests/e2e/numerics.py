"""Measures the relative error between arrays, and between the gradients of two runs."""

import numpy as np


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def gradient_error(run, expected):
    """Returns the relative error between the gradients of two runs trained with KEEP_GRADIENT."""
    return relative_error(run.flat("first_moment"), expected.flat("first_moment"))
