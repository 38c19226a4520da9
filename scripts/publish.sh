#!/bin/sh
# Publishes the module, the image, and a chart whose defaults name those two by digest, with Docker's credentials.
#
#   publish.sh REGISTRY MODULE.wasm XTASK OUT IMAGE.tar...
#
# Give one image archive for each architecture. PLAIN_HTTP=true pushes without TLS. Standard output is that of push.sh.
# OUT also gets the packaged chart, and published.env with the three references.
set -eu

registry=${1%/} wasm=$2 xtask=$3 out=$4
shift 4
scripts=$(dirname "$0")
tools=$scripts/tools.sh
plain=${PLAIN_HTTP:-false}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

version=$("$xtask" version)
repository=$registry/revkeeper
for archive; do
    tar -xOf "$archive" index.json
done >"$stage/indexes.json"
"$xtask" image-index "$stage/indexes.json" >"$stage/index.json"

module=$("$scripts/push.sh" "$registry" "$wasm" "$xtask" "$out")

for archive; do
    "$tools" oras cp "--to-plain-http=$plain" --from-oci-layout "$archive:v$version" "$repository" >/dev/null
done
"$tools" oras manifest push "--plain-http=$plain" "$repository:v$version" "$stage/index.json" >/dev/null
digest=sha256:$(sha256sum <"$stage/index.json" | cut -d ' ' -f 1)

cp -R "$scripts/../chart" "$stage/chart"
"$xtask" chart-values "$module" "$repository" "$digest" >"$stage/chart/values.yaml"
"$tools" helm package "$stage/chart" --destination "$out" >/dev/null
"$tools" helm push "--plain-http=$plain" "$out/revkeeper-$version.tgz" "oci://$registry/charts" >&2

chart=oci://$registry/charts/revkeeper
printf 'MODULE=%s\nIMAGE=%s\nCHART=%s\n' "$module" "$repository:v$version@$digest" "$chart:$version" >"$out/published.env"
flags="--version $version -n revkeeper --create-namespace"
[ "$plain" = false ] || flags="$flags --plain-http"
printf 'Image: %s\nInstall with:\n  helm install revkeeper %s %s\n' "$repository:v$version@$digest" "$chart" "$flags" >&2
echo "$module"
