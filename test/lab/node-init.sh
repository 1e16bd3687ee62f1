#!/bin/sh
# The first process in a node's namespaces: does an initramfs's work, then becomes systemd.
# node-boot.sh has put the node's files at /run/node and its cgroup layout in /run/cgroups.
set -eu

until ip link show eth0 >/dev/null 2>&1; do sleep 0.1; done
ip -batch /run/node/etc/lab-network

mount --rbind /run/node /run/node
cd /run/node
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
  touch "dev/$device"
  mount --bind "/dev/$device" "dev/$device"
done
mount --mkdir -t devpts -o newinstance,ptmxmode=0666,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx

if [ -s /run/cgroups ]; then
  mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
  while read -r name type options; do
    mount --mkdir -t "$type" -o "$options" cgroup "sys/fs/cgroup/$name"
    # Controllers that share a hierarchy, such as cpu,cpuacct, are looked up one by one.
    for controller in $(echo "$name" | tr , ' '); do
      [ -e "sys/fs/cgroup/$controller" ] || ln -s "$name" "sys/fs/cgroup/$controller"
    done
  done </run/cgroups
  # Read-only, so that systemd adds no hierarchy to the machine's kernel.
  mount --options-mode ignore -o remount,bind,ro sys/fs/cgroup
else
  mount -t cgroup2 cgroup2 sys/fs/cgroup
fi

# The kernel has one boot id; the node gets its own, new at each boot.
cat proc/sys/kernel/random/uuid >run/boot_id
mount --bind run/boot_id proc/sys/kernel/random/boot_id

pivot_root . mnt
umount -l /mnt
mount --make-rshared /
exec env -i container=lab /lib/systemd/systemd
