#!/bin/sh
# Publishes the module in Kubewarden's OCI form, with Docker's credentials, and prints its reference by digest.
#
#   push.sh REGISTRY MODULE.wasm XTASK OUT
#
# PLAIN_HTTP=true pushes without TLS. OUT gets the artifacthub-pkg.yml that names this registry.
set -eu

registry=${1%/} module=$2 xtask=$3 out=$4
case $registry in
"" | *://* | *@*)
    echo "push.sh: give a host and path without a scheme, as in: make push REGISTRY=example.com/team" >&2
    exit 2
    ;;
esac

repository=$registry/revkeeper-policy
"$xtask" check
tag=v$("$xtask" version)
tools=$(cd "$(dirname "$0")" && pwd)/tools.sh
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp "$module" "$stage/policy.wasm"
printf '{}' >"$stage/config.json"
"$xtask" oci-annotations "$repository" >"$stage/annotations.json"
# Always said, because oras would otherwise choose plain HTTP for localhost.
digest=$(cd "$stage" && "$tools" oras push "--plain-http=${PLAIN_HTTP:-false}" "$repository:$tag" \
    --config config.json:application/vnd.wasm.config.v1+json --annotation-file annotations.json \
    --format 'go-template={{.digest}}' policy.wasm:application/vnd.wasm.content.layer.v1+wasm)

mkdir -p "$out"
"$xtask" artifact-hub "$repository" >"$out/artifacthub-pkg.yml"
echo "registry://$repository:$tag@$digest"
