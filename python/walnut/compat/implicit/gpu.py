"""Scripts test this flag to choose between implicit's CPU and GPU models."""

__all__ = ["HAS_CUDA"]

HAS_CUDA = False
