"""`make wheel-test`: the wheel, and the last commit by its git URL, in clean environments outside the checkout."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUNTIMES = re.compile(r"(ld-linux.*|linux-vdso|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z))\.so")
SCRIPT = """
import walnut
ours = walnut.train("log.csv", tune=False)
assert len(ours.recommend(1)) == 10 and ours.recommend(1) == walnut.load("model").recommend(1)
print(walnut._native.__file__)
"""


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install_and_try(folder, requirement):
    """Returns the installed extension."""
    run(folder, sys.executable, "-m", "venv", "venv")
    run(folder, "venv/bin/pip", "install", "--no-compile", requirement)
    installed = {line.split("=")[0] for line in run(folder, "venv/bin/pip", "list", "--format=freeze").split()}
    assert installed - {"pip", "setuptools"} == {"numpy", "walnut-rec"}
    run(folder, "venv/bin/walnut", "sample", "-o", "log.csv")
    run(folder, "venv/bin/walnut", "train", "log.csv", "-o", "model", "--no-tune")
    assert len(run(folder, "venv/bin/walnut", "recommend", "model", "--user", "1", "--format", "csv").split()) == 11
    extension = Path(run(folder, "venv/bin/python", "-I", "-c", SCRIPT).strip())
    assert extension.is_relative_to(folder)
    assert all(extension.with_name(name).exists() for name in ("py.typed", "_native.pyi", "ops.py"))
    return extension


def test_the_wheel_is_self_contained(tmp_path):
    [wheel] = ROOT.glob("dist/walnut_rec-*manylinux*.whl")
    libraries = run(tmp_path, "ldd", install_and_try(tmp_path, wheel)).splitlines()
    from_the_system = [Path(line.split()[0]).name for line in libraries if str(tmp_path) not in line]
    assert [name for name in from_the_system if not RUNTIMES.match(name)] == []


def test_the_wheel_runs_on_the_oldest_documented_system():
    [wheel] = ROOT.glob("dist/walnut_rec-*manylinux*.whl")
    assert "manylinux_2_34_" in wheel.name


def test_the_wheel_has_the_licences_of_what_it_holds():
    [path] = ROOT.glob("dist/walnut_rec-*manylinux*.whl")
    with zipfile.ZipFile(path) as wheel:
        names = wheel.namelist()
        texts = {name.split("/licenses/")[1]: wheel.read(name).decode() for name in names if "/licenses/" in name}
    bundled = re.findall(r"\.libs/(lib[a-z0-9]+)", " ".join(names))
    compiled_in = ["libeigen3", "libcli11", "nlohmann-json3", "libfast-float", "libxxhash"]
    assert bundled
    for name in *(f"{one}-dev/copyright" for one in bundled + compiled_in), "nanobind/LICENSE", "robin_map/LICENSE":
        assert "Copyright" in texts[name]
    assert set(re.findall(r"common-licenses/[-.\w]*\d", " ".join(texts.values()))) <= set(texts)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_installs(tmp_path):
    install_and_try(tmp_path, f"git+{ROOT.as_uri()}@{run(ROOT, 'git', 'rev-parse', 'HEAD').strip()}")


def test_a_missing_package_is_named(tmp_path):
    hidden = ["--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_hwy=ON", f"-Cbuild-dir={tmp_path}"]
    command = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", *hidden, ROOT]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0 and "libhwy-dev" in result.stdout + result.stderr
