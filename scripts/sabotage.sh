#!/bin/sh
# Builds the last commit with patches from e2e/sabotage, and checks that the soak test catches each for its own fault.
# Usage: sabotage.sh TARGET_DIRECTORY "NAME ..." OPERATIONS [SEED]. With no names, it takes every patch.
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

for name in $names; do
    rm -rf "$work/source"
    mkdir "$work/source"
    git archive HEAD | tar -x -m -C "$work/source"
    patch -s -p1 -d "$work/source" <"$patches/$name.patch"
    (cd "$work/source" && cargo build --quiet --locked --release --workspace --bin revkeeper --target-dir ../target \
        --config profile.release.package.revkeeper.opt-level=0 \
        --config profile.release.package.revkeeper-sidecar.opt-level=0 \
        --config profile.release.package.revkeeper-inventory.opt-level=0 \
        --config profile.release.package.revkeeper-policy.opt-level=0)
    REVKEEPER_SABOTAGED="$work/target/release/revkeeper" "$target/release/soak" "$@" | tee "$work/report"
    sign=$(sed -n 's/^Shows as: //p' "$patches/$name.patch")
    if ! grep -qF "${sign:?$name.patch has no line that starts with Shows as}" "$work/report"; then
        echo "NOT CAUGHT: $name, which should show as \"$sign\"" >&2
        exit 1
    fi
    echo "caught: $name"
done
