"""Walnut has one class for both of implicit's paths, since it runs on the CPU alone."""

from walnut.compat.implicit.als import AlternatingLeastSquares

__all__ = ["AlternatingLeastSquares"]
