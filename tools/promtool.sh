#!/usr/bin/env bash
# Puts Debian's promtool, which tests the alert rules, into a folder, unless it is there or on the PATH already.
#
#   tools/promtool.sh build/bin
#
# Installing the package would start a Prometheus service, so this only unpacks the one program. With WALNUT_INSTALL=no,
# or where there is no apt, it does nothing, and that test skips itself.
set -euo pipefail

target=$1/promtool
if [[ -x $target || ${WALNUT_INSTALL:-yes} == no ]] || command -v promtool >/dev/null || ! command -v apt-get >/dev/null; then
  exit 0
fi

folder=$(mktemp --directory)
trap 'rm -r "$folder"' EXIT

# In Debian 12 it is part of the server's package, and later it has one of its own.
download() (
  cd "$folder"
  apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus
)

echo "Unpacking Debian's promtool into $1"
if ! download; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get -qq update || true
  download
fi
dpkg-deb --fsys-tarfile "$folder"/*.deb | tar --extract --directory "$folder" ./usr/bin/promtool
install -D "$folder/usr/bin/promtool" "$target"
