#!/usr/bin/env bash
# make_sysroot.sh FOLDER PACKAGE... unpacks Debian's arm64 packages, and all that they depend on, in
# FOLDER. It uses the machine's apt sources, but needs no root and leaves the machine's dpkg alone.
set -euo pipefail

sysroot=$(realpath --canonicalize-missing "$1")
shift
# The list is written last, so half a sysroot does not pass for a whole one.
[[ $(cat "$sysroot/packages" 2>/dev/null) == "$*" ]] && exit

state=$(mktemp --directory)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$sysroot"
touch "$state/status"
# Not the machine's hooks, which would update or clean its own caches.
apt-config dump | grep '^Acquire::' >"$state/apt.conf"
cat >>"$state/apt.conf" <<EOF
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id --user --name)";
Dir::Etc::Parts "$state/archives/partial";
Dir::State "$state";
Dir::State::status "$state/status";
Dir::Cache "$state";
EOF
export APT_CONFIG=$state/apt.conf
apt-get update -qq
apt-get install -qq --yes --download-only --no-install-recommends "$@"

for package in "$state"/archives/*.deb; do
    # LLVM's static libraries are larger than all the rest.
    dpkg-deb --fsys-tarfile "$package" |
        tar --extract --directory "$sysroot" --exclude './usr/lib/llvm-*/lib/*.a' \
            --exclude ./usr/share/doc
done
# An absolute link would lead to the machine's own library.
find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln --symbolic --relative --force --no-dereference "$sysroot$(readlink "$link")" "$link"
done
echo "$*" >"$sysroot/packages"
