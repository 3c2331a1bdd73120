"""Writes the parts of the package that follow from the library's own tables, beside the built extension.

Usage: generate.py EXTENSION

    _native.pyi     the extension's types
    _keywords.py    the types of each job's keyword arguments, from the table of options
    ops.py          a function for each operator, from the registry
"""

import importlib.util
import keyword
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from nanobind.stubgen import StubGen

NOTICE = "# Written by generate.py when the extension is built.\n"

KEYWORDS_HEAD = """
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Literal, TypedDict

from walnut._ids import Id
from walnut._model import Model
from walnut._sources import Data, PathLike
"""

OPTION_TYPES = {
    "SWITCH": "bool",
    "INTEGER": "int",
    "NUMBER": "float",
    "TEXT": "str",
    "DURATION": "str | timedelta",
    "TIME": "str | date | float",
    "PATH": "PathLike",
    "MODEL": "Model | PathLike",
    "TABLE": "Data",
    "IDS": "Id | Iterable[Id]",
    "PAIRS": "str | Iterable[str] | Mapping[str, object]",
}

OPS_HEAD = '''"""A function for each operator.

Given arrays, a function runs its operator at once. Given a Value, or `graph=`, it adds a node to that graph. Either way
it returns the only output, or a tuple of them in which one that does not exist is None.
"""

# mypy: disable-error-code="overload-overlap"
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import DTypeLike, NDArray

from walnut._arrays import TensorLike
from walnut._graph import Graph, Node, Operand, Value, invoke
from walnut._native import Handle
from walnut._operator import describe, names
'''

ATTR_TYPES = {
    "BOOL": "bool",
    "INT": "int",
    "FLOAT": "float",
    "STRING": "str",
    "DTYPE": "DTypeLike",
    "SHAPE": "Sequence[int]",
}


def option_type(job: Any, option: Any) -> str:
    if (job.name, option.name) == ("EVALUATE", "model") or option.value.endswith(",..."):
        return "str | Iterable[str]"
    if option.type.name == "TEXT" and "|" in option.value:
        return f"Literal{option.value.split('|')}"
    return "str | int" if option.value == "COLUMN" else OPTION_TYPES[option.type.name]


def keywords_module(native: Any) -> str:
    lines = [KEYWORDS_HEAD]

    def add(name: str, job: Any, options: list[Any]) -> None:
        lines.append(f"\nclass {name}Options(TypedDict, total=False):")
        for option in options:
            if (job.name, option.name) != ("SAMPLE", "output"):  # That is the function's first parameter.
                lines.append(f"    {option.name.removeprefix('no_')}: {option_type(job, option)} | None")

    for job in native.Job:
        add(job.name.title(), job, native.options_of(job))
    evaluate = native.Job.EVALUATE
    add("EvaluateModel", evaluate, [option for option in native.options_of(evaluate) if not option.is_for_training])
    return "\n".join(lines) + "\n"


def snake_case(name: str) -> str:
    """WALSComputePartialLhsAndRhs becomes wals_compute_partial_lhs_and_rhs, and Out@GRAD out_grad."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|@", "_", name).lower()
    return name + "_" if keyword.iskeyword(name) else name


def given_attrs(op: Any) -> list[Any]:
    return [attr for attr in op.attrs if not attr.inferred]


def parameters(op: Any, operand: str, last: str) -> str:
    """Inputs may go by position, up to a required one that follows an optional one."""
    positional: list[str] = []
    named: list[str] = []
    for given in op.inputs:
        kind = {"ONE": operand, "OPTIONAL": f"{operand} | None = None", "LIST": f"Sequence[{operand}]"}
        is_late = given.arity.name != "OPTIONAL" and any(each.endswith("None") for each in positional)
        (named if named or is_late else positional).append(f"{snake_case(given.name)}: {kind[given.arity.name]}")
    for attr in given_attrs(op):
        default = "" if attr.default is None else f" = {attr.default!r}"
        named.append(f"{snake_case(attr.name)}: {ATTR_TYPES[attr.type.name]}{default}")
    return "".join(f"\n    {each}," for each in [*positional, "*", *named, "name: str | None = None", last]) + "\n"


def result(op: Any, in_graph: bool) -> str:
    kinds = []
    for output in op.outputs:
        kind = "Value" if in_graph else "Handle" if output.type.allowed == ["resource"] else "NDArray[Any]"
        kinds.append(kind + (" | None" if output.paired_with else ""))
    if not kinds:
        return "Node" if in_graph else "None"
    return kinds[0] if len(kinds) == 1 else f"tuple[{', '.join(kinds)}]"


def docstring(op: Any) -> str:
    parts = [textwrap.fill(paragraph, 110) for paragraph in op.doc.split("\n\n")]
    for heading, entries in ("Args", [*op.inputs, *given_attrs(op)]), ("Returns", op.outputs):
        if entries:
            parts.append("\n    ".join([f"{heading}:", *(f"{snake_case(one.name)}: {one.doc}" for one in entries)]))
    text = "\n\n".join(parts).replace("\\", "\\\\").replace('"', '\\"')
    return textwrap.indent(f'"""{text}\n"""', "    ")


def function(op: Any) -> str:
    name = snake_case(op.name)
    inputs, attrs = (
        ", ".join(f"{one.name!r}: {snake_case(one.name)}" for one in entries)
        for entries in (op.inputs, given_attrs(op))
    )
    optional_graph = "graph: Graph | None = None"
    return f"""

@overload
def {name}({parameters(op, "TensorLike", "graph: None = None")}) -> {result(op, in_graph=False)}: ...
@overload
def {name}({parameters(op, "Operand", optional_graph if op.inputs else "graph: Graph")}) -> {result(op, True)}: ...
def {name}({parameters(op, "Operand", optional_graph)}) -> Any:
{docstring(op)}
    return invoke({op.name!r}, {{{inputs}}}, {{{attrs}}}, name, graph)
"""


def ops_module(native: Any) -> str:
    ops = native.all_ops()
    exported = sorted(["describe", "names", *(snake_case(op.name) for op in ops)])
    return f"{OPS_HEAD}\n__all__ = {exported}\n" + "".join(map(function, ops))


def stub(native: Any) -> str:
    generator = StubGen(native)
    generator.put(native)
    return re.sub(r"(?<=: )dict\b", "dict[str, Any]", generator.get())


def main(extension: Path) -> None:
    spec = importlib.util.spec_from_file_location("_native", extension)
    assert spec is not None and spec.loader is not None
    native = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(native)
    for name, write in ("_native.pyi", stub), ("_keywords.py", keywords_module), ("ops.py", ops_module):
        extension.with_name(name).write_text(NOTICE + write(native), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
