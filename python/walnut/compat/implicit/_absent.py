"""Tells a script that asks for another part of implicit to keep implicit for it."""

import functools
import sys
from types import ModuleType
from typing import NoReturn

_PREFIX = "walnut.compat."


def _advice(name: str) -> str:
    return f"Walnut's drop-in has no {name.removeprefix(_PREFIX)}. Keep implicit installed, and import that from there"


def _refuse_attribute(module: str, name: str) -> NoReturn:
    raise AttributeError(_advice(f"{module}.{name}"))


class _LastFinder:
    """Python asks it only for the modules that no other finder has."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name.startswith(f"{_PREFIX}implicit."):
            raise ImportError(_advice(name), name=name)


def explain_in(package: str, *modules: ModuleType) -> None:
    for module in sys.modules[package], *modules:
        vars(module)["__getattr__"] = functools.partial(_refuse_attribute, module.__name__)
        # `from module import name` drops the message of an AttributeError. Given a path, it asks the finders next.
        vars(module).setdefault("__path__", [])
    sys.meta_path.append(_LastFinder())
