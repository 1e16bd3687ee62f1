#!/usr/bin/env bash
# A real Kubernetes control plane and real nodes, in network namespaces with no route out.
#
# usage: cluster.sh up | down
#   fetch                          fill the cache, as the first "up" does
#   exec COMMAND...                run in the lab's network, with KUBECONFIG, kubectl and helm
#   node NAME COMMAND...           run as root on node1, node2 or node3
#   load IMAGE.tar                 import an image on every node; localhost/busybox:lab is there already
#   stop-api | start-api           kill the API server; start it again on the same etcd
#   rejoin NAME [KUBELET_FLAG...]  delete the Node and let its kubelet register again
#
# LAB_DIR      where the cache and the running lab live (/var/tmp/keelson-lab)
# LAB_NODES    how many nodes "up" starts (3)
# LAB_TIMEOUT  how many seconds any one step may take (120)
usage() { sed -n '/^# usage/,/^[^#]/s/^# \?//p' "$0" >&2; exit 2; }
case ${1:-}:$# in
  up:1 | down:1 | fetch:1 | stop-api:1 | start-api:1 | load:2) ;;
  exec:* | rejoin:*) (($# >= 2)) || usage ;;
  node:*) (($# >= 3)) || usage ;;
  *) usage ;;
esac
# shellcheck source=test/lab/cluster-lib.sh
. "$(dirname "$0")/cluster-lib.sh"

# The daemons must not inherit the lock, or "down" would wait for ever.
lock() { exec 9<"$LAB_DIR"; flock 9; }
control_plane() { "$HERE/control-plane.sh" "$@" 9<&-; }
nodes() { "$HERE/nodes.sh" "$@" 9<&-; }

fetch() { control_plane fetch; "$HERE/node-tree.sh" >/dev/null 9<&-; }
clear_away() { nodes down && control_plane down && rm -rf --one-file-system "$CLUSTER"; }
down() { clear_away || die "could not remove everything"; rmdir --ignore-fail-on-non-empty "$RUN"; }

up() {
  ! alive "$NET" || die "already up"
  clear_away || die "could not remove the last lab" # A lab that was killed leaves files and cgroups.
  trap 'say "up failed, cleaning up"; down' EXIT
  trap 'exit 1' INT TERM HUP
  fetch
  mkdir -p "$RUN"
  mkdir -m 700 "$CLUSTER"
  control_plane up
  nodes up
  trap - EXIT
}

case $1 in
  up | down | fetch) lock; "$1"; exit ;;
esac
alive "$NET" || die "the cluster is not up"
case $1 in
  exec) shift; in_lab "$@" ;;
  node) shift; nodes exec "$@" ;;
  load | rejoin) nodes "$@" ;;
  stop-api | start-api) control_plane "$1" ;;
esac
