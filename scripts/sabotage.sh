#!/bin/sh
# Builds the last commit with each patch in e2e/sabotage, and checks that the soak test catches every one.
# Usage: sabotage.sh SOAK_PROGRAM WORK_DIRECTORY OPERATIONS [SEED]
set -eu
soak=$1 work=$2
shift 2

for patch in "$PWD"/e2e/sabotage/*.patch; do
    name=$(basename "$patch" .patch)
    rm -rf "$work/source"
    mkdir -p "$work/source"
    git archive HEAD | tar -x -m -C "$work/source"
    patch -s -p1 -d "$work/source" <"$patch"
    # A target directory of its own, so that no sabotaged code can end up in a real build.
    (cd "$work/source" && CARGO_PROFILE_DEV_DEBUG=0 cargo build --quiet --locked -p revkeeper --target-dir ../target)
    if REVKEEPER_SABOTAGED="$work/target/debug/revkeeper" "$soak" "$@"; then
        echo "caught: $name"
    else
        echo "NOT CAUGHT: $name" >&2
        exit 1
    fi
done
