# A default, an override for a label and an override for one host. None needs a priority.
#   keelson plan -f layers.yaml --node-name db-1 --label tier=storage
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: default}
spec:
  sysctls:
    net.core.somaxconn: 4096
    net.ipv4.tcp_keepalive_time: 600
---
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: storage}
spec:
  nodeSelector: {matchLabels: {tier: storage}}
  sysctls:
    net.core.somaxconn: 16384
---
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: db-1}
spec:
  nodeNames: [db-1]
  unmanaged: ["sysctl:net.ipv4.tcp_keepalive_time"]
  sysctls:
    net.core.somaxconn: 65535
