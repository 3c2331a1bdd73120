#!/usr/bin/env bash
# Installs those Debian packages of the named sets that are missing, and says so.
#
#   tools/packages.sh build test
#   tools/packages.sh --list build    Only names them.
#
# With WALNUT_INSTALL=no, or where there is no apt, it installs nothing, and CMake names whatever it cannot find.
# The tests also use one program of the package prometheus, which promtool.sh unpacks without installing it.
set -euo pipefail

declare -A sets=(
  [build]="g++ cmake ninja-build ccache libhwy-dev libtbb-dev libfmt-dev zlib1g-dev libzstd-dev libsimdjson-dev
           libeigen3-dev libcli11-dev nlohmann-json3-dev libfast-float-dev libxxhash-dev libboost-dev
           libutf8proc-dev liburiparser-dev prometheus-cpp-dev
           libfarmhash-dev libprotozero-dev"
  [test]="libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev libdnnl-dev libopenmpi-dev openmpi-bin
          iproute2 procps curl"
  [python]="python3 python3-dev python3-venv ca-certificates git"
  [browser]="chromium chromium-driver fonts-dejavu-core"
  [database]="postgresql"
  [bench]="wrk default-jre-headless libopenblas0-serial"
  [lint]="clang-format-19 clang-tidy-22"
  [fuzz]="clang-19 libclang-rt-19-dev"
  [emulator]="qemu-user"
  [bootstrap]="debootstrap debian-archive-keyring git"
  [compilers]="clang-19 g++-aarch64-linux-gnu"
)

wanted=()
for name in "$@"; do
  [[ $name != --list ]] || continue
  if [[ ! -v sets[$name] ]]; then
    echo "there is no set of packages '$name'; choose from: ${!sets[*]}" >&2
    exit 2
  fi
  read -r -d '' -a packages <<<"${sets[$name]}" || true
  wanted+=("${packages[@]}")
done

if [[ ${1:-} == --list ]]; then
  printf '%s\n' "${wanted[@]}"
  exit 0
fi
[[ ${WALNUT_INSTALL:-yes} != no ]] || exit 0
if ! command -v apt-get >/dev/null; then
  echo "There is no apt here. Walnut needs your system's equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null || true)
  [[ " $status" == *" installed "* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Some packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing the Debian packages that are missing: ${missing[*]}"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
# One unreachable source fails the update, although the packages may come from another.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
