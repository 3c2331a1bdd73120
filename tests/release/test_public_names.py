"""A program written against a release keeps working in every later one, so no name in names/ may disappear.

Each fixture here lists today's names of one kind, as pairs of an owner and a name, and has a file in names/.
"""

import dataclasses
import inspect
import json
import os
import re
import subprocess
import textwrap
from itertools import groupby
from pathlib import Path

import pytest
import walnut
import walnut.compat.implicit
from cpp_names import declarations
from walnut import _keywords, _native

ROOT = Path(__file__).resolve().parents[2]


def flags_in(owner, help_text):
    """With their choices, as in --solver=cg."""
    for flags, value in re.findall(r"^  ((?:-\w, )?-[\w-]+)(?: (\S+))?", help_text, re.MULTILINE):
        yield from ((owner, flag) for flag in flags.split(", "))
        if "|" in value:
            yield from ((owner, f"{flags}={choice}") for choice in value.split("|"))


@pytest.fixture
def flags(command):
    commands = re.findall(r"^  (\w+)  ", command("--help"), re.MULTILINE)
    return [pair for name in commands for pair in flags_in(f"walnut {name}", command(name, "--help"))]


@pytest.fixture
def cluster_flags():
    program = ROOT / "build/bin/walnut-cluster"
    if not program.exists():
        pytest.skip("this build has no MPI")
    settings = {"ess_singleton_isolated": "1", "pml": "ob1", "btl": "self", "oob_tcp_if_include": "lo"}
    alone = os.environ | {f"OMPI_MCA_{name}": value for name, value in settings.items()}  # One rank, with no network.
    help_text = subprocess.check_output([program, "train", "--help"], env=alone, text=True, timeout=60)
    return flags_in("walnut-cluster train", help_text)


def keys_in(owner, value):
    for one in value if isinstance(value, list) else [value]:
        for key, member in one.items() if isinstance(one, dict) else ():
            yield owner, key
            yield from keys_in(f"{owner} {key}", member)


def rarer_keys(command):
    """The keys within those members of --json that only a blend, features, rules or a refusal fill."""
    command("sample", "-o", "shop.csv", "--catalogue", "products.csv", "--users", 300, "--items", 100, "--events", 6000)
    Path("users.csv").write_text("user,age\n" + "".join(f"{user},{20 + user % 9}\n" for user in range(1, 301)))
    items = (line.partition(",")[0] for line in Path("products.csv").read_text().splitlines()[1:])
    Path("later.csv").write_text("user,item,time\n" + "".join(f"1,{item},1767225600\n" for item in items))
    Path("strangers.csv").write_text("user,item,time\n" + "".join(f"u{row},i{row},1767225600\n" for row in range(100)))
    blend = "--model blend --ranker linear --no-tune --items products.csv --users users.csv"
    for call, keys in (
        (f"train shop.csv -o blend {blend}", "ranker settings item_features user_features user_table"),
        ("evaluate blend --test later.csv --pin jazz-1", "warm_items cold_items content_neighbours without_rules"),
        ("retrain blend strangers.csv --force -o forced", "gate"),
    ):
        summary = json.loads(command(*call.split(), "--json"))
        for path, key in keys_in("", {key: summary[key] for key in keys.split()}):
            if path.count(" ") <= 2:
                yield f"{call.split()[0]} BLEND --json{path}", key


@pytest.fixture
def output(command):
    """The keys of --json, and the columns of CSV with their places."""
    for seed, log in enumerate(["log.csv", "test.csv"]):
        command("sample", "-o", log, "--users", 150, "--items", 60, "--events", 3000, "--seed", seed)
    rows = (f"{user},{(user + step) % 9},{1 + step}\n" for user in range(30) for step in range(5))
    Path("ratings.csv").write_text("user,item,rating\n,1,1\n" + "".join(rows))
    Path("items.csv").write_text("item,title\njazz-1,Blue\n")
    calls = {
        "inspect LOG": "inspect ratings.csv",
        "train": "train log.csv -o model --items items.csv --effort quick",
        "train --model sequence": "train log.csv -o next --model sequence --factors 4 --epochs 1",
        "inspect MODEL": "inspect model",
        "evaluate MODEL": "evaluate model --test test.csv --include-seen --against model",
        "evaluate LOG": "evaluate ratings.csv --feedback explicit --no-tune",
        "evaluate --model A,B": "evaluate ratings.csv --model wals,popular --no-tune",
        "update": "update model log.csv --items items.csv -o updated",
        "forget": "forget model --user 1 -o forgotten",
        "retrain": "retrain model test.csv --force -o retrained",
    }
    names = [
        (f"{name} --json{path}", key)
        for name, call in calls.items()
        for path, key in keys_in("", json.loads(command(*call.split(), "--json")))
        if path.count(" ") <= (1 if "," in name else 2)  # Deeper objects are the same as others here.
    ]
    command("train", "log.csv", "-o", "linked", "--items", "items.csv", "--model", "neighbours")
    about_items = (f"{name} --item jazz-1" for name in ("similar", "together", "audience"))
    about_pairs = (f"{name} --user 1 --item jazz-1" for name in ("explain", "rank"))
    for call in "recommend --user 1", "history --user 1", "predict ratings.csv", *about_items, *about_pairs:
        name, *rest = call.split()
        columns = command(name, "linked" if name == "together" else "model", *rest).splitlines()[0].split(",")
        names += [(f"{name} --format csv", f"{place}:{column}") for place, column in enumerate(columns)]
    return [*names, *rarer_keys(command)]


def fields_in(owner, schema):
    for name, member in schema.get("properties", {}).items():
        yield owner, name
        yield from fields_in(f"{owner} {name}", member)
    for other in [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]:
        yield from fields_in(owner, other)
    yield from ((owner, f"={value}".replace(" ", "+")) for value in schema.get("enum", ()))


@pytest.fixture
def routes(serve, command):
    Path("log.csv").write_text("user,item,time\nann,tea,2024-01-31\n")
    command("train", "log.csv", "-o", "model", "--model", "popular")
    server = serve("model")
    api = server.get("/openapi.json")
    names = [("metrics", name) for name in re.findall(r"^# TYPE (\w+)", server.get("/metrics"), re.MULTILINE)]
    names += [pair for pair in keys_in("GET /v1/model gives", server.get("/v1/model")) if " model" not in pair[0]]
    for name, schema in api["components"]["schemas"].items():
        names += fields_in(f"schema {name}", schema)
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            names += [(route, f"{operation['operationId']}()")]
            names += [(route, parameter["name"]) for parameter in operation.get("parameters", ())]
            if "requestBody" in operation:
                names += fields_in(route, operation["requestBody"]["content"]["application/json"]["schema"])
    return names


def parameters_of(owner, function):
    """As `0:name` if it may go by position too, and with a `?` if it may be left out."""
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name not in ("self", "cls")]
    for place, one in enumerate(parameters):
        if options := re.search(r"_keywords\.(\w+)", str(one.annotation)):
            yield from ((owner, f"{name}?") for name in getattr(_keywords, options[1]).__annotations__)
        else:
            position = f"{place}:" if one.kind is one.POSITIONAL_OR_KEYWORD else ""
            yield owner, position + one.name + ("" if one.default is one.empty else "?")


def members_of(owner, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("walnut")]
    functions = [member for base in ours for member in vars(base).values() if inspect.isfunction(member)]
    names = {name for base in ours for name in vars(base)}
    names |= {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for function in functions:
        if function.__name__ == "__init__" and not dataclasses.is_dataclass(kind):
            names |= set(re.findall(r"self\.(\w+)(?:: [^=\n]+)? = ", inspect.getsource(function)))
            if not {"native", "json_text"} & set(inspect.signature(function).parameters):  # Users never call those.
                yield from parameters_of(f"{owner}()", function)
    operators = {"__call__", "__getitem__", "__len__", "__contains__", "__add__", "__sub__", "__mul__", "__neg__"}
    for name in (name for name in names if not name.startswith("_") or name in operators):
        yield owner, name
        if inspect.isfunction(member := getattr(kind, name, None)) or inspect.ismethod(member):
            yield from parameters_of(f"{owner}.{name}()", member)


@pytest.fixture
def python():
    names = [("walnut", "__version__")] if hasattr(walnut, "__version__") else []
    drop_in = walnut.compat.implicit
    helpers = drop_in.evaluation, drop_in.gpu, drop_in.nearest_neighbours, drop_in.cpu
    for module in walnut, walnut.ops, drop_in, *helpers:
        for name in module.__all__:
            member, owner = getattr(module, name), f"{module.__name__}.{name}"
            names.append((module.__name__, name))
            if inspect.isclass(member):
                names += members_of(owner, member)
            elif inspect.isfunction(member):
                names += parameters_of(f"{owner}()", member)
    return names


@pytest.fixture
def operators():
    return [
        (op.name, f"{part}:{one.name}")
        for op in _native.all_ops()
        for part, members in (("in", op.inputs), ("out", op.outputs), ("attr", op.attrs))
        for one in members
    ]


@pytest.fixture
def cpp():
    headers = list(ROOT.glob("include/walnut/*.h"))
    names = [("#include", f"<walnut/{header.name}>") for header in headers]
    return names + [pair for header in headers for pair in declarations(header.read_text())]


def read(record):
    lines = (line.split(": ", 1) for line in record.read_text().splitlines())
    return {(owner, name) for owner, names in lines for name in names.split()}


def spelled(pairs):
    """A line for each owner, or more if one would be long."""
    return "".join(
        f"{owner}: {line}\n"
        for owner, own in groupby(sorted(pairs), lambda pair: pair[0])
        for line in textwrap.wrap(" ".join(name for _, name in own), 100, break_on_hyphens=False)
    )


@pytest.mark.parametrize("kind", ["flags", "cluster_flags", "output", "routes", "python", "operators", "cpp"])
def test_no_name_disappears_and_each_is_recorded(kind, request, is_recording):
    record = Path(__file__).with_name("names") / f"{kind}.txt"
    today = set(request.getfixturevalue(kind))
    if is_recording:
        record.write_text(spelled(today | (read(record) if record.exists() else set())))
    recorded = read(record)
    gone = recorded - today - {(owner, name.removesuffix("?")) for owner, name in today}  # One may become optional.
    assert not gone, f"programs rely on these names, which are gone:\n{spelled(gone)}"
    assert not today - recorded, f"to keep these new names for ever, run `make record`:\n{spelled(today - recorded)}"
