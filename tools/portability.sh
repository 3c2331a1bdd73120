#!/usr/bin/env bash
# Checks Walnut on what this machine is not. `make portability` installs the tools, and runs all three.
#
#   tools/portability.sh old-x86    build/bin/walnut, on emulated CPUs without AVX
#   tools/portability.sh aarch64    the kernels' tests, cross-compiled, on emulated CPUs with and without dot products
#   tools/portability.sh clang      the release build under Clang, without a warning, and the kernels' tests from it
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=${JOBS:-$(nproc)}

fail() {
  echo "$*" >&2
  exit 1
}

# On the emulated $1, the command must choose the SIMD target $2, train each kind of model, and recommend from it.
try_command_on() {
  local cpu=$1 target=$2 folder=build/portability kind rows
  local walnut=(qemu-x86_64 -cpu "$cpu" build/bin/walnut)
  mkdir -p "$folder"
  [[ $("${walnut[@]}" --version) == *"$target"* ]] || fail "$cpu should run the target $target"
  "${walnut[@]}" sample -o "$folder/log.csv" --users 50 --items 40 --events 600 >/dev/null
  # As JSON, the log passes through one more library that chooses its own instructions.
  awk -F , 'NR > 1 { printf "{\"user\": %s, \"item\": \"%s\", \"rating\": %d}\n", $1, $2, 1 + $3 % 5 }' \
    "$folder/log.csv" >"$folder/log.jsonl"
  for kind in "--solver cg" "--solver exact" "--feedback explicit" "--model sequence" "--model popular"; do
    local flags=($kind)
    [[ $kind == *popular ]] || flags+=(--no-tune --factors 8 --epochs 2)
    "${walnut[@]}" train "$folder/log.jsonl" -o "$folder/model.walnut" "${flags[@]}" >/dev/null
    rows=$("${walnut[@]}" recommend "$folder/model.walnut" --all -n 3 --include-seen --format jsonl | wc -l)
    ((rows == 150)) || fail "$cpu, $kind: expected 150 recommendations, got $rows"
  done
  echo "$cpu runs every kind of model on the target $target"
}

# Unpacks the arm64 builds of the libraries into $1. Apt works in a folder of its own, so nothing is installed.
make_sysroot() {
  local root=$PWD/$1 libraries package link
  local state=$root/var/apt
  libraries=$(tools/packages.sh --list build | grep -e '-dev$' | xargs echo libgmock-dev librapidcheck-dev)
  [[ ! -f $root/libraries || $(<"$root/libraries") != "$libraries" ]] || return 0

  echo "Unpacking Debian's arm64 libraries into $1"
  rm -rf "$root"
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
  "${apt[@]}" update || true # As in packages.sh.
  "${apt[@]}" install --download-only --yes --no-install-recommends $libraries
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  rm -r "$state"
  # An absolute link would lead to this machine's own libraries.
  find "$root" -lname '/*' | while read -r link; do ln -snf "$root$(readlink "$link")" "$link"; done
  echo "$libraries" >"$root/libraries"
}

case ${1:-} in
  old-x86)
    try_command_on Westmere sse4
    try_command_on qemu64 scalar
    ;;
  aarch64)
    make_sysroot build-aarch64/sysroot
    cmake --preset aarch64 --log-level=WARNING >/dev/null
    cmake --build build-aarch64 --parallel "$jobs" --target kernels_test
    for cpu in cortex-a53 cortex-a76; do # Only the second has the dot-product extension.
      echo "On an emulated $cpu:"
      qemu-aarch64 -cpu "$cpu" -L build-aarch64/sysroot build-aarch64/bin/kernels_test --gtest_brief=1
    done
    ;;
  clang)
    cmake --preset clang --log-level=WARNING >/dev/null
    cmake --build build-clang --parallel "$jobs" --target walnut_commands kernels_test
    build-clang/bin/kernels_test --gtest_brief=1
    tools/demo.sh build-clang/bin/walnut build-clang/demo >/dev/null
    ;;
  *) fail "usage: tools/portability.sh old-x86|aarch64|clang" ;;
esac
