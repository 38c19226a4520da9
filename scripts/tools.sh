#!/bin/sh
# Finds the tools that the build and the tests need, and installs the missing ones into a cache.
#
#   tools.sh control-plane      make sure of etcd, kube-apiserver, kube-controller-manager and kubectl
#   tools.sh node               make sure of those, and of kubelet, kube-scheduler, containerd, runc, CNI and busybox
#   tools.sh certificates       print the path of a file with Mozilla's CA certificates
#   tools.sh wasm-cargo ARGS    run a cargo that has the wasm32-unknown-unknown target
#   tools.sh shellcheck ARGS    run shellcheck; likewise actionlint, helm, oras and jq
#   tools.sh packaging          make sure of helm, oras, promtool and docker-registry
#   tools.sh npm ARGS           run npm
#   tools.sh browser            make sure of node and chromium, which it does not install
set -eu

KUBERNETES=1.34.3
ETCD=3.6.5
# The first Debian release whose etcd is 3.5.13 or later.
ETCD_SUITE=trixie
# conda-forge has no wasm target for 1.95. This compiler builds the module and nothing else.
CONDA_RUST=1.96.0
WASM=wasm32-unknown-unknown
CONTROL_PLANE="etcd kube-apiserver kube-controller-manager kubectl"
# e2e/src/tools.rs looks in the same place.
CACHE=${REVKEEPER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/revkeeper}
case $CACHE in /*) ;; *) CACHE=$PWD/$CACHE ;; esac

say() { printf 'tools.sh: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# cached NAME VERSION INSTALLER: runs `INSTALLER DIRECTORY` unless the cache has that version.
# A conda environment cannot be moved into place, so the file `installed` is written last, and a directory without
# it counts for nothing. Callers test the result, which turns `set -e` off: every step checks for itself.
cached() (
    directory=$CACHE/$1
    mkdir -p "$CACHE" || die "cannot create $CACHE; set REVKEEPER_CACHE to a directory you can write to"
    if have flock; then
        exec 9>"$directory.lock"
        flock 9
    fi
    [ "$(cat "$directory/installed" 2>/dev/null)" != "$2" ] || exit 0
    say "installing $1 into $directory"
    rm -f "$directory/installed"
    if rm -rf "$directory" && ("$3" "$directory" 9>&-); then
        echo "$2" >"$directory/installed"
    else
        rm -rf "$directory"
        exit 1
    fi
)

# from_conda DIRECTORY PACKAGE...
from_conda() {
    prefix=$1
    shift
    for manager in micromamba mamba conda; do
        have "$manager" || continue
        "$manager" create --yes --quiet --prefix "$prefix" -c conda-forge --override-channels "$@" >&2 && return 0
        say "$manager could not install $* from conda-forge"
        rm -rf "$prefix"
        return 1
    done
    say "none of micromamba, mamba and conda is on PATH"
    return 1
}

pinned_sha256() {
    case $1 in
    amd64/kube-apiserver) echo 3f676e71f2c933bc7cabb771f7c8d1c07803fcf1475affc9844587d780baee24 ;;
    amd64/kube-controller-manager) echo 17fcb41d1dd2217b104d3069aeec173475a2cf06c26e69582ea3971093114df8 ;;
    amd64/kubectl) echo ab60ca5f0fd60c1eb81b52909e67060e3ba0bd27e55a8ac147cbc2172ff14212 ;;
    amd64/etcd) echo 66bad39ed920f6fc15fd74adcb8bfd38ba9a6412f8c7852d09eb11670e88cac3 ;;
    arm64/kube-apiserver) echo b414b6554f1d20d778f0f68011d99a2d20045f850dd495fe86e82c131a104bbf ;;
    arm64/kube-controller-manager) echo 5883f9ee65d3a33a6fd80fcade70dd76cd8ff36bd964bd5d5d5b448f431517b1 ;;
    arm64/kubectl) echo 46913a7aa0327f6cc2e1cc2775d53c4a2af5e52f7fd8dacbfbfd098e757f19e9 ;;
    arm64/etcd) echo 7010161787077b07de29b15b76825ceacbbcedcb77fe2e6832f509be102cab6b ;;
    esac
}

# download URL FILE PIN
download() {
    say "downloading $1"
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --output "$2" "$1" ||
        die "cannot download $1"
    found=$(sha256sum <"$2") wanted=$(pinned_sha256 "$3")
    [ "${found%% *}" = "$wanted" ] || die "$1 has sha256 ${found%% *}, not the pinned $wanted"
}

from_official_downloads() {
    platform=$(uname -sm)
    case $platform in
    "Linux x86_64") arch=amd64 ;;
    "Linux aarch64" | "Linux arm64") arch=arm64 ;;
    *) die "there is no pinned download of kube-apiserver for $platform" ;;
    esac
    for tool in curl sha256sum tar gzip; do
        have "$tool" || die "the official downloads need $tool, which is not on PATH"
    done
    mkdir -p "$1/bin" || return 1
    for name in kube-apiserver kube-controller-manager kubectl; do
        download "https://dl.k8s.io/release/v$KUBERNETES/bin/linux/$arch/$name" "$1/bin/$name" "$arch/$name"
    done
    release=etcd-v$ETCD-linux-$arch
    download "https://github.com/etcd-io/etcd/releases/download/v$ETCD/$release.tar.gz" "$1/etcd.tar.gz" "$arch/etcd"
    tar -xzf "$1/etcd.tar.gz" -C "$1/bin" --no-same-owner --strip-components 1 "$release/etcd" &&
        rm "$1/etcd.tar.gz" && chmod +x "$1"/bin/*
}

install_control_plane() {
    from_conda "$1" "kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES" etcd || from_official_downloads "$1"
}

install_kubelet() { from_conda "$1" "kubernetes-server=$KUBERNETES"; }

install_rust() { from_conda "$1" "rust=$CONDA_RUST" "rust-std-$WASM=$CONDA_RUST"; }

# from_debian DIRECTORY PACKAGE...: only unpacks them, which needs no root and starts no service.
from_debian() {
    have apt-get && mkdir -p "$1" && cd "$1" && shift && apt-get download "$@" >&2 || return 1
    for package in ./*.deb; do
        dpkg-deb --extract "$package" . && rm "$package" || return 1
    done
    [ -e bin ] || ln -s usr/bin bin
}

debian_mirror() {
    # shellcheck disable=SC2016 # apt expands this.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1
}

# From the machine's own Debian mirror, with sources and lists that are kept apart from the machine's.
install_etcd() {
    mkdir -p "$1/apt/lists/partial" || return 1
    keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "deb [signed-by=$keyring] $(debian_mirror) $ETCD_SUITE main" >"$1/apt/sources.list"
    # The machine's hooks would clean or refresh the machine's own caches.
    cat >"$1/apt/config" <<EOF
#clear APT::Update;
Dir::Etc::SourceList "$1/apt/sources.list";
Dir::Etc::SourceParts "-";
Dir::State::Lists "$1/apt/lists";
Dir::Cache "$1/apt";
Acquire::Languages "none";
EOF
    apt-get -c "$1/apt/config" -qq update >&2 && from_debian "$1" -c "$1/apt/config" etcd-server &&
        rm -r apt && bin/etcd --version >&2
}

install_runtime() { from_debian "$1" containerd runc containernetworking-plugins busybox-static; }

# Not the machine's own bundle, which may hold private authorities.
install_certificates() {
    if from_conda "$1" ca-certificates; then
        cp "$1/ssl/cacert.pem" "$1/bundle.crt"
    else
        from_debian "$1" ca-certificates && cat usr/share/ca-certificates/mozilla/*.crt >bundle.crt
    fi
}

install_tool() {
    case ${1##*/} in
    helm) from_conda "$1" kubernetes-helm ;;
    # From Debian 13 on it is a package of its own.
    promtool) from_debian "$1" promtool 2>/dev/null || from_debian "$1" prometheus ;;
    docker-registry) from_debian "$1" docker-registry ;;
    *) from_conda "$1" "${1##*/}" ;;
    esac
}

# tool NAME: prints its path.
tool() {
    command -v "$1" && return
    case $1 in
    promtool | docker-registry) otherwise="run \`apt-get update\` on Debian or Ubuntu" ;;
    *) otherwise="install micromamba" ;;
    esac
    cached "$1" any install_tool || die "$1 is not on PATH. Install it, or $otherwise, and try again"
    echo "$CACHE/$1/bin/$1"
}

control_plane() {
    missing=
    for name in $CONTROL_PLANE; do
        have "$name" || missing="$missing $name"
    done
    [ -n "$missing" ] || return 0
    cached control-plane "$KUBERNETES" install_control_plane ||
        die "no control plane. Missing from PATH:$missing. Put them there, or install micromamba, and try again"
    # conda-forge's etcd is too old for consistent lists from the API server's cache.
    [ -d "$CACHE/control-plane/conda-meta" ] || return 0
    if ! { have apt-get && [ -n "$(debian_mirror)" ] && cached etcd "$ETCD_SUITE" install_etcd; }; then
        say "Debian's etcd cannot be had here, so the tests use conda-forge's, which may be older than 3.5.13"
    fi
}

real_node() {
    control_plane
    # conda-forge's control plane comes with both.
    for name in kubelet kube-scheduler; do
        have "$name" || [ -x "$CACHE/control-plane/bin/$name" ] || cached kubelet "$KUBERNETES" install_kubelet ||
            die "$name is not on PATH. Put it there, or install micromamba, and try again"
    done
    cached runtime any install_runtime ||
        die "no container runtime. It comes from Debian's or Ubuntu's packages: run \`apt-get update\`, and try again"
}

certificates() {
    cached certificates any install_certificates ||
        die "no CA certificates. Install micromamba, or give a file of your own: make image CERTIFICATES=FILE"
    echo "$CACHE/certificates/bundle.crt"
}

has_wasm_target() { [ -d "$(rustc --print target-libdir --target "$WASM" 2>/dev/null)" ]; }

wasm_cargo() {
    have cargo || die "cargo is not on PATH. Install Rust 1.95 or later"
    if has_wasm_target || { have rustup && rustup target add "$WASM" >&2 && has_wasm_target; }; then
        exec cargo "$@"
    fi
    cached wasm-rust "$CONDA_RUST" install_rust ||
        die "Rust has no $WASM target. Run \`rustup target add $WASM\`, or install micromamba, and try again"
    # cargo prefers a subcommand in its own home, which is rustup's and belongs to the other compiler.
    [ "${1-}" != clippy ] || PATH=$CACHE/wasm-rust/bin:$PATH exec cargo-clippy "$@"
    PATH=$CACHE/wasm-rust/bin:$PATH exec cargo "$@"
}

run_tool() {
    program=$(tool "$1")
    shift
    exec "$program" "$@"
}

need_node() {
    { have node && have npm; } || die "node and npm are not on PATH. The web UI's checks need Node.js 20.19 or later"
}

need_browser() {
    need_node
    have chromium || die "chromium is not on PATH. The web UI's test needs it; on Debian: apt-get install chromium"
}

case ${1-} in
control-plane) control_plane ;;
node) real_node ;;
certificates) certificates ;;
wasm-cargo) shift && wasm_cargo "$@" ;;
shellcheck | actionlint | helm | oras | jq) run_tool "$@" ;;
packaging) for name in helm oras promtool docker-registry; do tool "$name" >/dev/null; done ;;
npm) shift && need_node && exec npm "$@" ;;
browser) need_browser ;;
*)
    say "usage: tools.sh control-plane | node | packaging | certificates | browser"
    say "       tools.sh {wasm-cargo|shellcheck|actionlint|helm|oras|jq|npm} ARGS"
    exit 2
    ;;
esac
