"""Builds peers/flat_maps.cc. Boost 1.81 cannot be installed beside Walnut's Boost, so packages are only unpacked."""

import functools
import shutil

from harness.processes import ROOT, run

_PACKAGES = "libabsl-dev", "libabsl20220623", "libboost1.81-dev"
_FOLDER = ROOT / ".cache/flat-maps"
_ABSEIL_PARTS = "raw_hash_set", "hash", "city", "low_level_hash"


@functools.cache
def flat_maps_library() -> str | None:
    """The path of the shared library, or None if the packages have to be fetched and there is no apt."""
    root, library = _FOLDER / "root", _FOLDER / "flat_maps.so"
    if not root.exists():
        if not shutil.which("apt-get"):
            return None
        _FOLDER.mkdir(parents=True, exist_ok=True)
        run(["env", "--chdir", _FOLDER, "apt-get", "download", *_PACKAGES])
        for package in _FOLDER.glob("*.deb"):
            run(["dpkg-deb", "--extract", package, _FOLDER / "unpacking"])
        (_FOLDER / "unpacking").rename(root)
    abseil = next(root.rglob("libabsl_hash.so")).parent
    links = [f"-L{abseil}", f"-Wl,-rpath,{abseil},--disable-new-dtags", *(f"-labsl_{part}" for part in _ABSEIL_PARTS)]
    flags = "-std=c++20", "-O3", "-DNDEBUG", "-march=native", "-fopenmp", "-shared", "-fPIC"
    run(["g++", *flags, "-I", root / "usr/include", ROOT / "bench/peers/flat_maps.cc", *links, "-o", library])
    return str(library)
