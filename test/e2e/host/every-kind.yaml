apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: every-kind}
spec:
  sysctls:
    vm.swappiness: 7
    vm.dirty_bytes: 0x4000000
    kernel.shmmax: 18446744073692774398
    kernel.core_pattern: "/var/crash/core  %e.%p"
    net/ipv4/tcp_wmem: 8192 65536 16777216
    net.ipv4.conf.*.rp_filter: 1
    net.ipv4.conf.ens*.log_martians: 1
    net.ipv4.ip_forward: 1
    net.ipv4.conf.default.arp_accept: 1
    net.ipv4.neigh.default.unres_qlen: 6
    net.ipv4.ipfrag_high_thresh: 262144
    net.ipv4.ipfrag_low_thresh: 196608
    net.netfilter.nf_conntrack_acct: 1
    -kernel.no_such_key: 1
  mounts:
    - {path: /srv/fast-scratch, source: tmpfs, type: tmpfs, options: [size=32M, noexec, mode=0750]}
    - {path: "/srv/100% data", source: LABEL=spare, type: ext4, options: [noatime, nodev]}
    - {path: /srv/image, source: /var/image.ext4, options: [ro]}
    - {path: /mnt/exported, source: "/srv/100% data/exports", options: [bind, ro]}
    - {path: /mnt/huge, source: none, type: hugetlbfs, after: [network-online.target]}
    - {path: /dev/shm, source: tmpfs, options: [nosuid, nodev, noexec]}
    - {path: /srv/missing, source: UUID=00000000-0000-0000-0000-000000000000, type: ext4, optional: true}
  nics:
    - {name: "*", driver: e1000, features: {tso: off, generic-receive-offload: off}, rings: {rx: 512, tx: 1024}}
    - {name: "ens*", mac: "52:54:00:12:34:58", channels: {combined: 3}}
    - {name: "ens*", pciAddress: "0000:00:05.0", features: {gso: off}}
    - {name: "late*", features: {tx: off}, coalesce: {rx-frames: 8}}
  files:
    - {path: /etc/motd, content: "managed\n", mode: "0640", group: adm}
    - {path: /etc/keelson-test/node, template: "{{ .Node.Name }}\n"}
    - {path: /etc/keelson-test/blob, contentBase64: AAEC/w==}
    - {path: /etc/keelson-test/key, from: {secretKeyRef: {name: app, key: key}}}
    - {path: /etc/keelson-test/settings, from: {configMapKeyRef: {name: app, key: settings}}}
    - {path: /etc/keelson-test/link, type: Symlink, target: node}
    - {path: "/srv/100% data/exports", type: Directory, owner: daemon}
    - {path: "/srv/100% data/exports/file", content: "on the disk\n"}
    - {path: /etc/issue.net, type: Absent}
  permissions:
    - {path: /etc/ssh/ssh_host_*_key.pub, mode: "0640", group: adm}
    - {path: /usr/local/bin/capable, owner: daemon}
    - {path: /dev/fuse, mode: "0660", group: adm}
---
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData: {key: "hunter2\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {settings: "verbose\n"}
