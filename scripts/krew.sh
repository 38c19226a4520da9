#!/bin/sh
# Prints the krew manifest for the archives in OUT, which are to be published under URL.
#
#   krew.sh OUT TAG URL
set -eu

out=$1 tag=$2 url=$3
cat <<EOF
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: revkeeper
spec:
  version: $tag
  shortDescription: Say why a rollout is stuck, and clean up
  description: |
    Names the cause of a stuck rollout, gates a release in a pipeline, restarts
    pods exactly once, and clears what old revisions leave behind.
  platforms:
EOF
for archive in "$out/revkeeper-$tag"-*.tar.gz; do
    name=$(basename "$archive" .tar.gz)
    platform=${name#"revkeeper-$tag-"} sum=$(sha256sum <"$archive")
    system=${platform%-*} program=revkeeper
    [ "$system" != windows ] || program=revkeeper.exe
    cat <<EOF
    - selector:
        matchLabels: {os: $system, arch: $(echo "${platform#*-}" | sed 's/x86_64/amd64/; s/aarch64/arm64/')}
      uri: $url/$name.tar.gz
      sha256: "${sum%% *}"
      files:
        - {from: $name/$program, to: .}
        - {from: $name/LICENSE, to: .}
      bin: $program
EOF
done
