"""A drop-in for the AlternatingLeastSquares of implicit 0.7."""

from walnut.compat.implicit import als
from walnut.compat.implicit._classes import ModelFitError, ParameterWarning
from walnut.compat.implicit.als import AlternatingLeastSquares

__all__ = ["AlternatingLeastSquares", "ModelFitError", "ParameterWarning", "als"]
