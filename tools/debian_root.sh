#!/usr/bin/env bash
# Runs a command on a copy of this checkout, in a root of another Debian release. It needs root.
#
#   tools/debian_root.sh trixie build-debian-13 make test
#
# The first run makes the root with debootstrap, from $DEBIAN_MIRROR or deb.debian.org. Later runs keep its packages
# and what was built in it.
set -euo pipefail

if (($# < 3 || EUID != 0)); then
  echo "usage, as root: tools/debian_root.sh RELEASE FOLDER COMMAND..." >&2
  exit 2
fi
release=$1
root=$(realpath --canonicalize-missing "$2")
shift 2
cd "$(dirname "$0")/.."

if [[ -d $root && -n $(ls -A "$root") ]]; then
  if [[ $root == / || -d $root/debootstrap ]] || ! grep -qsx "VERSION_CODENAME=$release" "$root/usr/lib/os-release"; then
    echo "$root is neither empty nor a finished root of $release. Remove it, or choose another folder." >&2
    exit 1
  fi
else
  debootstrap --variant=minbase --include=make "$release" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
  # An installed Debian has this source too, and on Debian 12 only it has the clang-tidy that `make lint` needs.
  echo "deb http://deb.debian.org/debian-security $release-security main" >>"$root/etc/apt/sources.list"
fi
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # No package may start a service.
cp /etc/hosts /etc/resolv.conf "$root/etc/"
# Behind a proxy, pip in the root must trust the same certificates as this machine.
[[ ! -d /usr/local/share/ca-certificates ]] || cp -rL /usr/local/share/ca-certificates "$root/usr/local/share/"

# The last copy's files go first, since the build would find a source that has been deleted. Tar keeps the files' times,
# so only what has changed is built again.
mkdir -p "$root/walnut"
[[ ! -f $root/walnut.files ]] || (cd "$root/walnut" && xargs --null rm -f -- <../walnut.files)
git ls-files -z --cached --others --exclude-standard >"$root/walnut.files"
tar --create --null --ignore-failed-read --files-from "$root/walnut.files" | tar --extract --directory "$root/walnut"

# The mounts are in a namespace of their own, so they end with the command and the root is safe to remove.
exec unshare --mount bash -euc '
  mount --bind "$0" "$0" # The tests make network namespaces, and for those the root must be a mount point.
  for folder in dev proc sys; do mount --rbind "/$folder" "$0/$folder"; done
  exec chroot "$0" env --chdir=/walnut LANG=C.UTF-8 "$@"' "$root" "$@"
