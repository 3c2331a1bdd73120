"""Help, and calls that are wrong."""

import os
import re
from pathlib import Path

import pytest

COMMANDS = "sample inspect train recommend predict similar explain evaluate update forget export serve ops".split()  # noqa: SIM905
MANUAL = Path(__file__).resolve().parents[2] / "docs/command-line.md"


def test_the_overview_lists_every_command(walnut):
    assert set(COMMANDS) <= set(re.findall(r"^  (\w+)  ", walnut("--help").stdout, re.MULTILINE))
    assert walnut(status=2).stderr == walnut("help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_the_manual_has_every_flag(walnut, command):
    text = walnut(command, "--help").stdout
    assert re.search(rf"Examples?:\n  walnut {command} ", text)
    assert walnut("help", command).stdout == text
    flags = set(re.findall(r"^  (?:-o, )?(-[\w-]+)", text, re.MULTILINE))
    assert flags
    manual = MANUAL.with_name("serving.md") if command == "serve" else MANUAL
    assert not flags - set(re.findall(r"(?<![\w-])-[\w-]+", manual.read_text()))


def test_the_version_names_the_simd_target(walnut):
    assert re.fullmatch(r"walnut \d+\.\d+\.\d+ \(\w+\)\n", walnut("--version").stdout)
    assert "(scalar)" in walnut("--version", env=os.environ | {"WALNUT_ISA": "scalar"}).stdout
    assert "WALNUT_ISA" in walnut("--version", env=os.environ | {"WALNUT_ISA": "z80"}, status=1).stderr


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        ("trian", "did you mean train?"),
        ("train LOG", "--output"),
        ("train -o m", "LOG"),
        ("train LOG -o m --factros 8", "did you mean --factors?"),
        ("train LOG -o m --factors", "--factors"),
        ("train LOG -o m --factors 0", "at least 1"),
        ("train LOG -o m --half-life 14", "14d"),
        ("train LOG -o m --weighting cubic", "binary, log or linear"),
        ("train LOG -o m --title-column name", "--items"),
        ("train LOG -o m --report m", "replace the model"),
        ("recommend MODEL", "--user, --history, --all"),
        ("recommend MODEL --all --user 1", "exactly one"),
        ("recommend MODEL extra --all", "extra"),
        ("recommend MODEL --all -n 0", "-n"),
        ("recommend MODEL --all --format xml", "jsonl"),
        ("recommend MODEL --all --where genre", "COLUMN=VALUE"),
        ("recommend MODEL --history a b --values 1", "--values"),
        ("explain MODEL --user 1", "--item"),
        ("evaluate MODEL", "--test"),
        ("evaluate MODEL --test LOG --factors 8", "--factors"),
        ("update MODEL -o m", "nothing to update"),
        ("forget MODEL -o m", "--user or --item"),
        ("serve MODEL --port 70000", "--port"),
        ("serve MODEL --port 0 --idle-timeout none", "--idle-timeout"),
        ("serve MODEL --port 0 --answer-timeout none", "--answer-timeout"),
        ("serve MODEL --port 0 --allow-origin shop.example", "--allow-origin"),
        ("serve MODEL --port 0 --trim-journal", "--state"),
    ],
)
def test_a_wrong_call_has_status_2_and_does_nothing(walnut, log, model, call, phrase):
    result = walnut(*({"LOG": log, "MODEL": model}.get(word, word) for word in call.split()), status=2)
    assert phrase in result.stderr
    assert "--help" in result.stderr
    assert not result.stdout
    assert not os.listdir()


def test_flags_may_come_first_and_the_last_one_wins(walnut, model):
    wanted = walnut("recommend", model, "--user", 1, 2, "-n", 3).stdout
    assert walnut("recommend", "-n", 9, "-n3", "--user", 1, 2, model).stdout == wanted
    assert walnut("recommend", "--user=1", "--user", 2, "-n", 3, "--", model).stdout == wanted


def test_ops_lists_and_describes(walnut):
    assert "LookupTableFindV2" in walnut("ops").stdout
    assert "transpose_a" in walnut("ops", "MaskedMatmul").stdout
    assert "Nonesuch" in walnut("ops", "Nonesuch", status=1).stderr
