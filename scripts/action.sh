#!/bin/sh
# What action.yml runs: `revkeeper wait`, with its inputs from the environment so that none can add to the command.
set -euf

if ! command -v revkeeper >/dev/null; then
    # A release has an archive. Any other commit has to be built.
    home=${RUNNER_TEMP:?}/revkeeper
    mkdir -p "$home/bin"
    if gh release download "${ACTION_REF:-none}" --repo "${ACTION_REPOSITORY:-}" --dir "$home" --clobber \
        --pattern "revkeeper-*-linux-$(uname -m).tar.gz" --pattern SHA256SUMS; then
        (cd "$home" && sha256sum --check --ignore-missing SHA256SUMS)
        find "$home" -name '*.tar.gz' -exec tar -xzf {} -C "$home/bin" --strip-components 1 \;
    else
        cargo install --locked --path "$(dirname "$0")/../cli" --root "$home"
    fi
    PATH=$home/bin:$PATH
    echo "$home/bin" >>"${GITHUB_PATH:?}"
fi

# These two are lists of words.
# shellcheck disable=SC2086
exec revkeeper wait ${INPUT_WORKLOADS:-} ${INPUT_ARGUMENTS:-} \
    ${INPUT_NAMESPACE:+"--namespace=$INPUT_NAMESPACE"} \
    ${INPUT_MANIFEST:+"--filename=$INPUT_MANIFEST"} \
    ${INPUT_RELEASE:+"--release=$INPUT_RELEASE"} \
    ${INPUT_TIMEOUT:+"--timeout=$INPUT_TIMEOUT"} \
    ${INPUT_JUNIT:+"--junit=$INPUT_JUNIT"}
