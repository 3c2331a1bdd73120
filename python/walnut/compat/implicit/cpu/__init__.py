"""The path under which scripts name implicit's CPU model, such as to load it."""

from walnut.compat.implicit.cpu import als

__all__ = ["als"]
