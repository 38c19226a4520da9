#!/bin/sh
# Runs each fuzz target for so many seconds. A finding is saved in fuzz/inputs, where the tests pick it up.
# Usage: fuzz.sh WORK_DIRECTORY SECONDS [TARGET ...]
set -eu
work=$1 seconds=$2
shift 2
# shellcheck disable=SC2046 # The names are plain words.
[ $# -gt 0 ] || set -- $(ls fuzz/inputs)

host=$(rustc --print host-tuple)
coverage="-Cpasses=sancov-module -Cdebug-assertions"
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    coverage="$coverage -Cllvm-args=-sanitizer-coverage-$option"
done
# With --target, the flags stay away from build scripts.
RUSTFLAGS=$coverage cargo build --locked --release -p revkeeper-fuzz --target "$host" --target-dir "$work" \
    --features engine,libfuzzer-sys/link_libfuzzer

for target in "$@"; do
    mkdir -p "$work/corpus/$target"
    FUZZ_TARGET=$target "$work/$host/release/fuzz" -max_total_time="$seconds" -timeout=10 -max_len=8192 \
        -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="fuzz/inputs/$target/" \
        "$work/corpus/$target" "fuzz/inputs/$target"
done
