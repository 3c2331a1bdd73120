"""The layer check must find each thing that the architecture forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "tools/check_layers.py"


def findings(root, name, text):
    (root / name).parent.mkdir(parents=True)
    (root / name).write_text(text)
    result = subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("src/als/solve.cc", "data/ids.h"),
        ("src/als/solve.cc", "models/factors.h"),
        ("src/eval/score.cc", "models/kinds/wals/wals.h"),
        ("src/models/update.cc", "models/kinds/list.h"),
        ("src/models/update.cc", "models/retrieval/lists.h"),
        ("src/models/catalogue/index.cc", "models/model_data.h"),
        ("src/models/kinds/alternating/fit.cc", "models/kinds/ratings/ratings.h"),
        ("src/cluster/train.cc", "models/kinds/popular/popular.h"),
        ("src/serve/routes.cc", "models/model_data.h"),
        ("src/data/read/text/decode.cc", "data/read/cells/table.h"),
        ("include/walnut/model.h", "fmt/core.h"),
    ],
)
def test_a_forbidden_include_is_named(tmp_path, name, header):
    assert f"may not include {header}" in findings(tmp_path, name, f'#include "{header}"\n')


def test_only_a_kinds_folder_names_it(tmp_path):
    assert "ModelKind::kWals" in findings(tmp_path / "a", "src/jobs/train.cc", "ModelKind::kWals")
    assert not findings(tmp_path / "b", "src/models/kinds/wals/wals.cc", "ModelKind::kWals")
