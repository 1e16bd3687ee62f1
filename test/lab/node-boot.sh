#!/usr/bin/env bash
# Is a node's hardware: gives it a disk, cgroups and a NIC, boots it, and boots it again when it reboots.
# nodes.sh runs it on the lab's network, in a mount namespace of its own.
# The node lives in a user namespace whose root is an unprivileged id of the machine, so the
# kernel refuses global sysctls, modules and /sys writes even to a privileged pod.
# usage: node-boot.sh NAME TREE
# shellcheck source=test/lab/cluster-lib.sh
. "$(dirname "$0")/cluster-lib.sh"
NAME=$1 TREE=$2
N=$CLUSTER/nodes/$NAME
CGROUP=keelson-lab-$(cksum <<<"$LAB_DIR" | cut -d' ' -f1)-$NAME
OWN_V2_CGROUP=

# The plan_ functions list the node's cgroups in $N/cgroups, before any is made, so that "down" finds them all.

# The node's cgroups are children of the caller's, so the caller's limits still hold.
plan_v1() {
  local controllers path name type options target root
  while IFS=: read -r _ controllers path; do
    name=${controllers#name=} type=cgroup options=$controllers
    [[ -n $controllers ]] || name=unified type=cgroup2 options=rw
    # The kernel also lists hierarchies that are not mounted here.
    read -r target root < <(findmnt -rnf -t "$type" -O "$options" -o TARGET,FSROOT) || continue
    [[ $options != name=* ]] || options=none,$options
    path=${path#"${root%/}"}
    echo "$target${path%/}/$CGROUP" >>"$N/cgroups"
    echo "$name $type $options" >>/run/cgroups
  done </proc/self/cgroup
}

# A v2 cgroup that holds processes cannot pass controllers on, so the caller's will not do. The node
# goes in the scope that nodes.sh got from systemd, or with no systemd at the top of the hierarchy.
plan_v2() {
  local parent=/sys/fs/cgroup controller
  OWN_V2_CGROUP=$parent$(sed -n 's/^0:://p' /proc/self/cgroup)
  if [[ -n ${LAB_SCOPE:-} ]]; then
    parent=$OWN_V2_CGROUP
    OWN_V2_CGROUP=$parent/boot
    mkdir "$OWN_V2_CGROUP"
    echo $$ >"$OWN_V2_CGROUP/cgroup.procs"
    for controller in $(<"$parent/cgroup.controllers"); do echo "+$controller" >"$parent/cgroup.subtree_control"; done
  fi
  for controller in cpu cpuset memory pids; do
    grep -qw "$controller" "$parent/cgroup.subtree_control" ||
      die "the kubelet needs the $controller controller in $parent/cgroup.subtree_control"
  done
  echo "$parent/$CGROUP" >"$N/cgroups"
}

make_cgroups() {
  local cgroup file
  while read -r cgroup; do
    mkdir "$cgroup"
    if [[ -e $cgroup/tasks && -e $cgroup/cpuset.cpus ]]; then # A new v1 cpuset admits no process.
      for file in cpuset.cpus cpuset.mems; do cat "$cgroup/../$file" >"$cgroup/$file"; done
    fi
    chown -R "$NODE_ROOT_ID:$NODE_ROOT_ID" "$cgroup"
  done <"$N/cgroups"
}

boot() {
  local cgroup pid
  (
    while read -r cgroup; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done <"$N/cgroups"
    exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin nsenter --user="/proc/$USERNS/ns/user" \
      unshare --mount --net --pid --uts --ipc --cgroup --fork --kill-child sh /run/node-init.sh
  ) &
  pid=$!
  echo "$pid $(started "$pid")" >"$N/boot.pid"
  await grep -q . "/proc/$pid/task/$pid/children"
  # unshare stays outside the node, where systemd cannot move it, and a v2 cgroup that holds it passes
  # no controller on. The node waits for its NIC, so this comes in time.
  [[ -z $OWN_V2_CGROUP ]] || echo "$pid" >"$OWN_V2_CGROUP/cgroup.procs"
  ip link del "v$NAME" 2>/dev/null || true # The last boot's namespace may still be dying.
  ip link add "v$NAME" type veth peer name eth0 address "02:77:00:00:01:0${NAME#node}" netns "$pid"
  ip link set "v$NAME" master br0 up
}

[[ $(readlink /proc/self/ns/mnt) != "$(readlink "/proc/$(pid_of "$NET")/ns/mnt")" ]] ||
  die "this script mounts over /run, so it needs a mount namespace of its own"
umask 022
cd /
mount -t tmpfs -o mode=755 tmpfs /run
cp "$HERE/node-init.sh" /run/ # The node's root may not be allowed to read the repository.
mount --mkdir -t overlay overlay -o "lowerdir=$TREE,upperdir=$N/upper,workdir=$N/work" /run/node
# An overlay cannot be the upper layer of the containers' overlays.
for dir in containerd kubelet; do mount --mkdir --bind "$N/$dir" "/run/node/var/lib/$dir"; done

if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then plan_v2; else plan_v1; fi

spawn "$N/userns" unshare --user sleep infinity
USERNS=$(pid_of "$N/userns")
await grep -qx sleep "/proc/$USERNS/comm"
for map in uid_map gid_map; do echo "0 $NODE_ROOT_ID 65536" >"/proc/$USERNS/$map"; done

while :; do
  make_cgroups
  boot
  status=0
  wait "$(pid_of "$N/boot")" || status=$?
  say "$NAME stopped with status $status"
  ((status == 129)) || break # reboot(2) in a pid namespace ends its init with SIGHUP.
  remove_cgroups "$N/cgroups"
done
