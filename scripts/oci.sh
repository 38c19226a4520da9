#!/bin/sh
# Packs a directory as an OCI image archive of one layer, for this machine's architecture.
#
#   oci.sh DIRECTORY NAME TAG CONFIG ARCHIVE
#
# CONFIG is the JSON of the image's "config". The same files always give the same archive.
set -eu

root=$1 name=$2 tag=$3 config=$4 archive=$5
TYPE=application/vnd.oci.image

case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) echo "oci.sh: images are made on x86_64 and aarch64, not on $(uname -m)" >&2 && exit 1 ;;
esac
platform="\"architecture\":\"$architecture\",\"os\":\"linux\""

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
layout=$stage/layout
mkdir -p "$layout/blobs/sha256"

# pack DIRECTORY FILE
pack() {
    (cd "$1" && LC_ALL=C tar --format=ustar --sort=name --mtime=2000-01-01T00:00Z --owner=0 --group=0 --numeric-owner \
        --mode=u=rwX,go=rX -cf - -- *) >"$2"
}

sha256() { sha256sum <"$1" | cut -d ' ' -f 1; }

# store FILE TYPE: moves the file among the blobs, and prints the fields of its descriptor.
store() {
    hex=$(sha256 "$1")
    printf '"mediaType":"%s","digest":"sha256:%s","size":%d' "$2" "$hex" "$(wc -c <"$1")"
    mv "$1" "$layout/blobs/sha256/$hex"
}

pack "$root" "$stage/layer"
printf '{%s,"config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$platform" "$config" "$(sha256 "$stage/layer")" >"$stage/config"
gzip -n "$stage/layer"
layer=$(store "$stage/layer.gz" $TYPE.layer.v1.tar+gzip)
config=$(store "$stage/config" $TYPE.config.v1+json)
printf '{"schemaVersion":2,"mediaType":"%s","config":{%s},"layers":[{%s}]}' \
    $TYPE.manifest.v1+json "$config" "$layer" >"$stage/manifest"
manifest=$(store "$stage/manifest" $TYPE.manifest.v1+json)
names="\"org.opencontainers.image.ref.name\":\"$tag\",\"io.containerd.image.name\":\"$name:$tag\""
printf '{"schemaVersion":2,"mediaType":"%s","manifests":[{%s,"platform":{%s},"annotations":{%s}}]}' \
    $TYPE.index.v1+json "$manifest" "$platform" "$names" >"$layout/index.json"
printf '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"

pack "$layout" "$archive.partial"
mv "$archive.partial" "$archive"
