#!/bin/sh
# Puts Kubewarden's released kwctl and policy-server into a directory. With that on PATH, the tests use them.
#
#   kubewarden.sh DIRECTORY
#
# policy-server is released only as an image, so this needs Docker.
set -eu

VERSION=v1.36.0-beta.1
PROJECT=kubewarden/adm-controller

mkdir -p "$1"
cd "$1"
asset=kwctl-linux-$(uname -m)
curl --fail --silent --show-error --location --retry 3 --output kwctl.zip \
    "https://github.com/$PROJECT/releases/download/$VERSION/$asset.zip"
unzip -p kwctl.zip "$asset" >kwctl
rm kwctl.zip

container=$(docker create "ghcr.io/$PROJECT/policy-server:$VERSION")
trap 'docker rm "$container" >/dev/null' EXIT
docker cp "$container:/policy-server" policy-server
chmod +x kwctl policy-server
