# A little of every kind, all of which works in a sandbox: make demo applies it.
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: demo}
spec:
  sysctls:
    net.core.somaxconn: 8192
  mounts:
    - {path: /srv/scratch, source: tmpfs, type: tmpfs, options: [size=64M, noexec]}
  nics:
    - {name: lo, features: {gso: off}}
  files:
    - {path: /etc/motd, template: "{{ .Node.Name }} is managed by Keelson\n"}
  permissions:
    - {path: /etc/hosts, mode: "0444"}
