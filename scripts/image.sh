#!/bin/sh
# Makes the sidecar's image, as an OCI archive.
#
#   image.sh BINARY MODULE.wasm CERTIFICATES ARCHIVE
set -eu

binary=$1 module=$2 certificates=$3 archive=$4
scripts=$(dirname "$0")

die() { printf 'image.sh: %s\n' "$*" >&2; exit 1; }

headers=$(LC_ALL=C readelf --program-headers --dynamic "$binary")
case $headers in
*INTERP* | *NEEDED*) die "$binary is not static, and the image has no libraries" ;;
esac
case $(getconf GNU_LIBC_VERSION 2>/dev/null) in
"glibc 2."[12][0-9] | "glibc 2.3"[0-3]) die "a static binary needs glibc 2.34 or later to look up host names" ;;
esac
grep -q 'BEGIN CERTIFICATE' "$certificates" || die "$certificates holds no PEM certificate"
version=$("$binary" --version)

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
install -m 755 "$binary" "$root/revkeeper"
install -m 644 "$module" "$root/policy.wasm"
install -m 644 -D "$certificates" "$root/etc/ssl/certs/ca-certificates.crt"
install -m 644 "$scripts/../LICENSE" "$scripts/../Cargo.lock" "$root"

# The module's machine code, so that no pod has to compile it.
echo '{"kind":"List","items":[]}' |
    REVKEEPER_CACHE=$root/usr/share/revkeeper "$binary" scan -f - --policy "$module" >/dev/null
[ -n "$(ls "$root/usr/share/revkeeper/compiled")" ] || die "$binary did not compile $module"

# The user is a number, so that the kubelet can check runAsNonRoot.
config='{"User":"65532:65532","ExposedPorts":{"8080/tcp":{}},"Entrypoint":["/revkeeper"],'
config=$config'"Cmd":["run","--listen=0.0.0.0:8080","--policy=/policy.wasm"]}'
"$scripts/oci.sh" "$root" localhost/revkeeper "v${version##* }" "$config" "$archive"
