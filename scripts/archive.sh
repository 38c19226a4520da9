#!/bin/sh
# Packs a release archive into OUT, brings OUT/SHA256SUMS up to date, and prints the archive's path.
#
#   archive.sh BINARY MODULE.wasm OUT [SYSTEM-MACHINE]
#
# The same files always give the same archive. It is named for this machine, or for another such as darwin-aarch64.
set -eu

binary=$1 module=$2 out=$3 platform=${4:-linux-$(uname -m)}
root=$(dirname "$0")/..
name=revkeeper-v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")-$platform
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name" "$out"
case $platform in
# Unpacking a link takes a privilege there.
windows-*) install "$binary" "$stage/$name/revkeeper.exe" ;;
*)
    install "$binary" "$stage/$name/revkeeper"
    ln -s revkeeper "$stage/$name/kubectl-revkeeper"
    ln -s revkeeper "$stage/$name/kubectl_complete-revkeeper"
    ;;
esac
cp "$module" "$stage/$name/annotated-policy.wasm"
cp -R "$root/LICENSE" "$root/README.md" "$root/CHANGELOG.md" "$root/docs" "$stage/$name"

tar -C "$stage" --sort=name --mtime=2000-01-01T00:00Z --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX \
    -cf "$stage/archive.tar" "$name"
gzip -n <"$stage/archive.tar" >"$out/$name.tar.gz"
(cd "$out" && sha256sum revkeeper-v*.tar.gz >SHA256SUMS)
echo "$out/$name.tar.gz"
