# A data disk, a shared folder and fast network cards, on the nodes with the label tier=storage.
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: storage-node}
spec:
  nodeSelector: {matchLabels: {tier: storage}}
  sysctls:
    vm.dirty_bytes: 1073741824
    vm.dirty_background_bytes: 268435456
    net.ipv4.tcp_rmem: 4096 131072 16777216
    net.ipv4.tcp_wmem: 4096 65536 16777216
  mounts:
    - {path: /srv/data, source: LABEL=data, type: xfs, options: [noatime]}
    - {path: /mnt/backup, source: "nfs.example.com:/backup", type: nfs, options: [vers=4.2, soft]}
  files:
    # This is made on the disk, after it is mounted.
    - {path: /srv/data/volumes, type: Directory, mode: "0700"}
  nics:
    - name: "ens*"
      driver: mlx5_core
      features: {lro: off, gro: on}
      rings: {rx: 4096, tx: 4096}
      channels: {combined: 8}
      coalesce: {adaptive-rx: on}
