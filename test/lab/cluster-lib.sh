# shellcheck shell=bash disable=SC2034
# Shared by the scripts behind cluster.sh.
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
LAB_DIR=$(realpath -m "${LAB_DIR:-/var/tmp/keelson-lab}")
export LAB_DIR
# shellcheck source=test/lab/lib.sh
. "$HERE/lib.sh"

CLUSTER=$RUN/cluster
CONTROL=$CLUSTER/control-plane
NET=$CONTROL/net
KUBE_BIN=$CACHE/kube/bin
API=10.77.0.1
NODE_ROOT_ID=1000000 # A node's root, as the machine sees it.

LAB_NODES=${LAB_NODES:-3}
LAB_TIMEOUT=${LAB_TIMEOUT:-120}
[[ $LAB_NODES == [1-9] ]] || die "LAB_NODES must be from 1 to 9"
[[ $LAB_TIMEOUT =~ ^[1-9][0-9]*$ ]] || die "LAB_TIMEOUT must be a number of seconds"

await() { wait_for "$LAB_TIMEOUT" "$@"; }
in_lab() { KUBECONFIG=$CONTROL/admin.conf KUBECACHEDIR=$CONTROL/kubecache PATH=$KUBE_BIN:$PATH in_ns "$NET" "$@"; }
kubectl() { in_lab kubectl "$@"; }
node_address() { echo "10.77.0.$((10 + ${1#node}))"; }
pod_subnet() { echo "10.244.${1#node}.0/24"; }

# remove_cgroups LIST: the cgroups named in a file, with their descendants.
remove_cgroups() {
  local cgroup
  [[ -f $1 ]] || return 0
  while read -r cgroup; do await remove_cgroup "$cgroup"; done <"$1"
}
remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }
