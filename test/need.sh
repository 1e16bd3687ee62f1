#!/usr/bin/env bash
# Installs the programs that the tests, the benchmarks, the images or a release need, where they are missing.
# usage: need.sh test | bench | images | rbd-image | dist | release-test
set -euo pipefail

# program:Debian package:Red Hat package
wanted=(mount:mount:util-linux findmnt:util-linux:util-linux ip:iproute2:iproute ethtool:ethtool:ethtool
  systemd-tmpfiles:systemd:systemd curl:curl:curl script:bsdutils:/usr/bin/script)
wanted+=(visudo:sudo:sudo pwck:passwd:shadow-utils mkfs.ext4:e2fsprogs:e2fsprogs sfdisk:fdisk:util-linux)
wanted+=(dnf:dnf:dnf rpmbuild:rpm:rpm-build rpmsign:rpm:rpm-sign createrepo_c:createrepo-c:createrepo_c apt-ftparchive:apt-utils:apt-utils gpg:gnupg:gnupg2)
wanted+=(dnsmasq:dnsmasq-base:dnsmasq)
[[ $1 != bench ]] || wanted+=(cf-agent:cfengine3:cfengine dnsperf:dnsperf:dnsperf)
[[ $1 != dist ]] || wanted=(zip:zip:zip)
[[ $1 != release-test ]] || wanted=(rpm:rpm:rpm qemu-aarch64:qemu-user:qemu-user)
[[ $1 != images ]] || wanted=(dnsmasq:dnsmasq-base:dnsmasq)
[[ $1 != rbd-image ]] || wanted=(rbd:ceph-common:ceph-common mkfs.xfs:xfsprogs:xfsprogs mkfs.ext4:e2fsprogs:e2fsprogs modprobe:kmod:kmod)

programs=() debs=() rpms=()
for entry in "${wanted[@]}"; do
  IFS=: read -r program deb rpm <<<"$entry"
  PATH=/usr/sbin:/usr/bin:/sbin:/bin command -v "$program" >/dev/null || programs+=("$program") debs+=("$deb") rpms+=("$rpm")
done
((${#programs[@]})) || exit 0

sudo=()
((EUID == 0)) || sudo=(sudo)
echo "Installing ${programs[*]}" >&2
if command -v apt-get >/dev/null; then
  # CFEngine's package enables and starts its daemons, which it cannot without their units. The benchmark needs only the programs.
  options=(-o DPkg::Lock::Timeout=600 -o 'DPkg::Options::=--path-exclude=*/systemd/system/cf-*' -o 'DPkg::Options::=--path-exclude=*/systemd/system/cfengine*')
  "${sudo[@]}" apt-get update -qq &&
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get "${options[@]}" install -y -qq --no-install-recommends "${debs[@]}" && exit 0
elif command -v dnf >/dev/null; then
  "${sudo[@]}" dnf install -y -q "${rpms[@]}" && exit 0
fi
echo "Install these programs, then try again: ${programs[*]}" >&2
exit 1
