#!/usr/bin/env bash
# Kubernetes nodes with systemd, containerd, kubelet and kube-proxy. Run by cluster.sh.
# usage: nodes.sh up | down | exec NAME COMMAND... | load IMAGE.tar | rejoin NAME [KUBELET_FLAG...]
# shellcheck source=test/lab/cluster-lib.sh
. "$(dirname "$0")/cluster-lib.sh"
D=$CLUSTER/nodes

names() { local dir; for dir in "$D"/node*; do [[ ! -d $dir ]] || echo "${dir##*/}"; done; }
put() { mkdir -p "$(dirname "$1")"; cat >"$1"; }

unit() { # ROOT NAME ARGUMENTS
  put "$1/etc/systemd/system/$2.service" <<END
[Unit]
After=containerd.service
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-/etc/default/$2
ExecStart=/usr/local/bin/$2 --kubeconfig /etc/kubernetes/$2.conf $3 \$FLAGS
Restart=always
RestartSec=1
END
  ln -s "../$2.service" "$1/etc/systemd/system/multi-user.target.wants/"
}

configure() { # NAME
  local name=$1 root=$D/$1/upper address peer masked
  address=$(node_address "$name")
  mkdir -p "$D/$name"/{work,containerd,kubelet} "$root/etc/systemd/system/multi-user.target.wants"
  echo "$name" >"$root/etc/hostname"
  printf '127.0.0.1 localhost\n%s %s\n' "$address" "$name" >"$root/etc/hosts"
  echo 'nameserver 127.0.0.1' >"$root/etc/resolv.conf"
  tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
  for masked in apt-daily.timer apt-daily-upgrade.timer console-getty.service sys-kernel-debug.mount \
    sys-kernel-tracing.mount sys-kernel-config.mount systemd-journald-audit.socket; do
    ln -s /dev/null "$root/etc/systemd/system/$masked"
  done
  # Containers that ignore SIGTERM would hold up a reboot for 90 s.
  printf '[Manager]\nDefaultTimeoutStopSec=10s\n' | put "$root/etc/systemd/system.conf.d/lab.conf"
  {
    printf '%s\n' 'link set lo up' 'link set eth0 up' "addr add $address/24 dev eth0" "route add default via $API"
    for peer in $(names); do
      [[ $peer == "$name" ]] || echo "route add $(pod_subnet "$peer") via $(node_address "$peer")"
    done
  } >"$root/etc/lab-network"

  "$HERE/control-plane.sh" kubeconfig "$name" "/O=system:nodes/CN=system:node:$name" | put "$root/etc/kubernetes/kubelet.conf"
  "$HERE/control-plane.sh" kubeconfig proxy /CN=system:kube-proxy >"$root/etc/kubernetes/kube-proxy.conf"
  cp "$CONTROL/ca.crt" "$root/etc/kubernetes/"
  # The node sees the machine's disk and swap, whose state is none of its business.
  put "$root/etc/kubernetes/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
authentication: {x509: {clientCAFile: /etc/kubernetes/ca.crt}}
cgroupDriver: cgroupfs
failSwapOn: false
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
END
  put "$root/etc/containerd/config.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:lab"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
END
  put "$root/etc/cni/net.d/10-lab.conflist" <<END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "$(pod_subnet "$name")", "dataDir": "/run/cni-ipam"}}]}
END
  unit "$root" kubelet "--config /etc/kubernetes/kubelet.yaml --node-ip $address"
  # The zeros keep kube-proxy away from settings that a user namespace may not change.
  unit "$root" kube-proxy "--cluster-cidr 10.244.0.0/16 --oom-score-adj 0 --conntrack-max-per-core 0 \
--conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0"
  chown -hR "$NODE_ROOT_ID:$NODE_ROOT_ID" "$D/$name"/{upper,work,containerd,kubelet}
}

power_on() { # NAME TREE
  local scope=()
  # Where systemd owns a v2 hierarchy, it takes back controllers that it did not delegate.
  if [[ -e /sys/fs/cgroup/cgroup.controllers && -d /run/systemd/system ]]; then
    scope=(systemd-run --quiet --scope --collect --property Delegate=yes --description "Keelson lab $1" env LAB_SCOPE=1)
  fi
  spawn_in "$NET" "$D/$1/power" "${scope[@]}" unshare --mount "$HERE/node-boot.sh" "$1" "$2"
  in_ns "$NET" ip route add "$(pod_subnet "$1")" via "$(node_address "$1")"
}

on() { # NAME COMMAND...
  local name=$1 boot init; shift
  [[ $name == node[1-9] && -d $D/$name ]] || die "no node is named $name"
  alive "$D/$name/boot" || die "$name is not running"
  boot=$(pid_of "$D/$name/boot")
  init=$(tr -d ' ' <"/proc/$boot/task/$boot/children")
  # Until it becomes systemd, the first process still sees the machine's files.
  grep -sqx systemd "/proc/$init/comm" || die "$name is booting or shutting down"
  env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 \
    ${TERM:+"TERM=$TERM"} nsenter --target "$init" --all -- "$@"
}

# reach NAME STATE COMMAND...: wait until the command passes, and show the node's logs if it never does.
reach() {
  local name=$1 state=$2; shift 2
  # shellcheck disable=SC2317 # await calls it.
  settled() { ! alive "$D/$name/power" || ("$@"); }
  if (await settled "$@") && alive "$D/$name/power"; then return; fi
  cat "$D/$name/power.log" >&2
  (on "$name" journalctl --lines 60 --no-pager >&2) || true
  die "$name is not $state"
}

schedulable() { # NAME
  local state
  state=$(kubectl get node "$1" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status} {.spec.taints[*].key}') &&
    [[ $state == True* && $state != *node.kubernetes.io/not-ready* ]]
}

import() { on "$1" ctr --namespace k8s.io images import - <"$2" >/dev/null; }
load() {
  local name
  [[ -f $1 ]] || die "$1 is not a file"
  for name in $(names); do import "$name" "$1"; done
}

rejoin() { # NAME [KUBELET_FLAG...]
  local name=$1; shift
  on "$name" systemctl stop kubelet
  kubectl delete node "$name" --ignore-not-found >/dev/null
  echo "FLAGS=$*" | on "$name" tee /etc/default/kubelet >/dev/null
  on "$name" systemctl start kubelet
  reach "$name" Ready schedulable "$name"
}

up() {
  local tree name i
  umask 022
  tree=$("$HERE/node-tree.sh")
  for ((i = 1; i <= LAB_NODES; i++)); do mkdir -p "$D/node$i"; done
  for name in $(names); do
    configure "$name"
    power_on "$name" "$tree"
  done
  in_ns "$NET" ip route add 10.96.0.0/16 via "$(node_address node1)"
  for name in $(names); do
    reach "$name" "running containerd" on "$name" systemctl is-active containerd
    import "$name" "$tree/opt/pause.tar"
    import "$name" "$tree/opt/busybox.tar"
  done
  for name in $(names); do
    reach "$name" Ready schedulable "$name"
    reach "$name" "routing Services" on "$name" curl --fail --max-time 3 --cacert /etc/kubernetes/ca.crt https://10.96.0.1/livez
  done
  say "nodes ready: $(names | xargs)"
}

down() {
  local name part
  for name in $(names); do
    for part in power boot userns; do stop "$D/$name/$part" 0; done
  done
  # A cgroup can go only when it is empty, so this also waits for the node's processes.
  for name in $(names); do remove_cgroups "$D/$name/cgroups"; done
  rm -rf --one-file-system "$D"
}

case ${1:-} in
  up | down | load | rejoin) "$@" ;;
  exec) shift; on "$@" ;;
  *) die "usage: $0 up | down | exec NAME COMMAND... | load IMAGE.tar | rejoin NAME [KUBELET_FLAG...]" ;;
esac
