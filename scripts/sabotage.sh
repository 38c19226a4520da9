#!/bin/sh
# Builds the last commit with patches from e2e/sabotage, and checks that the simulator catches each for its own fault.
# Usage: sabotage.sh TARGET_DIRECTORY "NAME ..." OPERATIONS SEED. With no names, it takes every patch.
set -eu
target=$1 names=$2
shift 2
patches=$PWD/e2e/sabotage
known=$(cd "$patches" && for patch in *.patch; do printf '%s ' "${patch%.patch}"; done)
names=${names:-$known}
for name in $names; do
    if [ ! -f "$patches/$name.patch" ]; then
        echo "there is no sabotage named $name; choose from: $known" >&2
        exit 2
    fi
done

# It builds in a copy of the target directory: no dependency is compiled again, and no sabotaged code can end up in a
# real build. The copy shares no file with the original, as hard links would.
work=$target/sabotage
rm -rf "$work"
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/target/release"
cp -Rp "$target/release/.fingerprint" "$target/release/build" "$target/release/deps" "$work/target/release"

mkdir "$work/source"
git archive HEAD | tar -x -m -C "$work/source"

missed=
for name in $names; do
    patch -s -p1 --no-backup-if-mismatch -d "$work/source" <"$patches/$name.patch"
    # The source stays where it is, so that only what a patch has changed is compiled again.
    (cd "$work/source" &&
        CARGO_INCREMENTAL=1 cargo build --quiet --locked --release --workspace --bin simulate --target-dir ../target)
    patch -s -R -p1 --no-backup-if-mismatch -d "$work/source" <"$patches/$name.patch"
    sign=$(sed -n 's/^Shows as: //p' "$patches/$name.patch")
    if "$work/target/release/simulate" --until "${sign:?$name.patch has no line that starts with Shows as}" "$@"; then
        echo "caught: $name"
    else
        missed="$missed $name"
    fi
done
if [ -n "$missed" ]; then
    echo "NOT CAUGHT:$missed" >&2
    exit 1
fi
