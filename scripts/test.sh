#!/bin/sh
# Runs every suite that needs no root, even after one has failed, and names those that did.
#
#   test.sh CARGO-FLAGS...
set -u

failed=

cargo test "$@" --no-fail-fast || failed="$failed cargo"

# The tests that need one of Kubewarden's programs are ignored, and have its name in theirs.
for program in kwctl policy-server; do
    if command -v $program >/dev/null; then
        cargo test "$@" --test scenarios -- --ignored "$(echo "real_$program" | tr - _)" || failed="$failed $program"
    else
        echo "test.sh: $program is not on PATH, so its tests stay ignored" >&2
    fi
done

"$(dirname "$0")/tools.sh" npm --prefix web test || failed="$failed npm"

if [ -n "$failed" ]; then
    echo "test.sh: these suites failed:$failed" >&2
    exit 1
fi
