#!/bin/sh
# Runs a command where it may start a real Kubernetes node: in network, mount, process and cgroup namespaces of its own.
#
#   sandbox.sh COMMAND [ARGUMENT...]
#   sandbox.sh --check                 only says whether that would work here
#
# The network has no link to the outside. Every process, mount and file of the node goes when the command ends, or
# when this script is killed.
set -eu

CGROUPS=/sys/fs/cgroup
# e2e/src/node/mod.rs has the same addresses.
API_SERVER=10.96.0.1
NODE=10.244.0.1
HIDDEN="/run /var/lib /var/log"

die() { printf 'sandbox.sh: %s\n' "$*" >&2; exit 1; }

check() {
    [ "$(id -u)" = 0 ] || die "a real node needs root, for its namespaces and cgroups. Run make again with SUDO=sudo"
    for tool in unshare setpriv setsid findmnt ip; do
        command -v "$tool" >/dev/null || die "$tool is not on PATH. Install util-linux and iproute2"
    done
    unshare --net --mount --cgroup true || die "root may not create namespaces here. A container must be privileged"
    for directory in $HIDDEN; do
        case $PWD in "$directory"/*) die "the node hides $directory, so it cannot run from $PWD" ;; esac
    done
}

is_cgroup_v2() { [ -e $CGROUPS/cgroup.controllers ]; }

# Prints, for each hierarchy, the cgroup below which the node's go. With v1 that is our own, whose limits then hold.
# With v2 it is the root, because a cgroup that has processes cannot hand controllers down.
parent_cgroups() {
    if is_cgroup_v2; then
        echo $CGROUPS
        return
    fi
    while IFS=: read -r _ controllers path; do
        if [ -n "$controllers" ]; then
            mount=$(findmnt --raw --noheadings --first-only -o TARGET,FSROOT --types cgroup --options "$controllers")
            # A container may have only its own part of the hierarchy mounted.
            echo "${mount% *}/${path#"${mount#* }"}"
        fi
    done </proc/self/cgroup
}

# join NAME: moves this process into new cgroups.
join() {
    for parent in $(parent_cgroups); do
        mkdir "$parent/$1"
        if ! is_cgroup_v2 && [ -e "$parent/cpuset.cpus" ]; then
            cat "$parent/cpuset.cpus" >"$parent/$1/cpuset.cpus"
            cat "$parent/cpuset.mems" >"$parent/$1/cpuset.mems"
        fi
        echo $$ >"$parent/$1/cgroup.procs"
    done
}

# remove NAME: a cgroup stays busy until the kernel has ended its last process.
remove() {
    for parent in $(parent_cgroups); do
        attempts=0
        while [ -d "$parent/$1" ] && ! find "$parent/$1" -depth -type d -delete 2>/dev/null; do
            attempts=$((attempts + 1))
            [ $attempts -lt 600 ] || die "cannot remove the cgroup $parent/$1"
            sleep 0.1
        done
    done
}

# Mounted afresh, each hierarchy has the node's cgroup as its root.
mount_cgroups() {
    if is_cgroup_v2; then
        umount --lazy $CGROUPS
        mount -t cgroup2 cgroup2 $CGROUPS
        mkdir $CGROUPS/init
        echo $$ >$CGROUPS/init/cgroup.procs
        sed 's/[a-z_]\+/+&/g' $CGROUPS/cgroup.controllers >$CGROUPS/cgroup.subtree_control
        return
    fi
    umount --lazy $CGROUPS
    mount -t tmpfs -o mode=755 tmpfs $CGROUPS
    cut -d: -f2 /proc/self/cgroup | grep . | while read -r controllers; do
        directory=$CGROUPS/${controllers#name=}
        mkdir "$directory"
        case $controllers in
        name=*) mount -t cgroup -o "none,$controllers" cgroup "$directory" ;;
        *) mount -t cgroup -o "$controllers" cgroup "$directory" ;;
        esac
    done
}

# The kubelet sets these for the whole machine, unless it finds them set.
mask_kernel_settings() {
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        file=$(mktemp)
        echo "${setting#*=}" >"$file"
        mount --bind "$file" "/proc/sys/${setting%=*}"
    done
}

# The API server has the first Service address itself, so pods reach it without kube-proxy.
make_network() {
    hostname node-1
    ip link set lo up
    ip address add $API_SERVER/32 dev lo
    ip link add pods type bridge
    # Otherwise the bridge takes the address of one of its ports, and changes it as pods come and go.
    ip link set pods address 02:00:00:00:00:01 up
    ip address add $NODE/24 dev pods
}

inside() {
    # unshare has cut these mounts off from the machine's, so they are shared only among the node's containers.
    mount --make-rshared /
    for directory in $HIDDEN; do
        mount -t tmpfs -o mode=755 tmpfs "$directory"
    done
    export TMPDIR=/run/tmp REVKEEPER_SANDBOX=true
    mkdir -m 1777 $TMPDIR
    mask_kernel_settings
    make_network
    # This shell stays, because the first process of a namespace has to collect the orphans.
    "$@"
    exit
}

outside() {
    check
    name=revkeeper-node-$$
    # In a session of its own, it outlives whatever kills this script.
    setsid --fork "$0" --remove-after $$ "$name" </dev/null >/dev/null 2>&1
    status=0
    setpriv --pdeathsig KILL "$0" --enter "$name" "$@" || status=$?
    remove "$name"
    exit $status
}

case ${1-} in
"") die "usage: sandbox.sh COMMAND [ARGUMENT...]" ;;
--check) check ;;
--remove-after) tail --pid="$2" --sleep-interval=0.1 --follow /dev/null && remove "$3" ;;
--enter)
    join "$2"
    shift 2
    exec unshare --cgroup --mount "$0" --fork "$@"
    ;;
--fork)
    [ "$(readlink /proc/self/ns/mnt)" != "$(readlink /proc/$PPID/ns/mnt)" ] || die "--fork is for this script's own use"
    shift
    # Before the fork, so that with v2 no process stays behind in the node's top cgroup.
    mount_cgroups
    exec unshare --net --uts --ipc --pid --fork --mount-proc --kill-child "$0" --inside "$@"
    ;;
--inside)
    [ $$ = 1 ] || die "--inside is for this script's own use"
    shift
    inside "$@"
    ;;
*) outside "$@" ;;
esac
