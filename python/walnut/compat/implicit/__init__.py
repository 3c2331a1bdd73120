"""A drop-in for the AlternatingLeastSquares of implicit 0.7, and for the helpers that scripts use beside it."""

from walnut.compat.implicit import _absent, als, cpu, evaluation, gpu, nearest_neighbours
from walnut.compat.implicit._classes import ModelFitError, ParameterWarning
from walnut.compat.implicit.als import AlternatingLeastSquares

__all__ = [
    "AlternatingLeastSquares",
    "ModelFitError",
    "ParameterWarning",
    "als",
    "cpu",
    "evaluation",
    "gpu",
    "nearest_neighbours",
]

_absent.explain_in(__name__, als, cpu, cpu.als, evaluation, gpu, nearest_neighbours)
