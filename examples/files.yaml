# Every form of file. On one host, Secrets and ConfigMaps are documents beside the config.
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: files}
spec:
  files:
    - path: /etc/chrony/conf.d/pool.conf
      content: |
        pool time.example.com iburst
      onChange: {restart: [chrony.service]}
    - path: /etc/app/node
      template: |
        name={{ .Node.Name }}
        zone={{ index .Node.Labels "topology.kubernetes.io/zone" | default "none" }}
    - {path: /etc/app/token, from: {secretKeyRef: {name: app, key: token}}}
    - {path: /etc/app/settings, from: {configMapKeyRef: {name: app, key: settings}}}
    - {path: /etc/app/magic, contentBase64: f0VMRg==}
    - {path: /etc/app/current, type: Symlink, target: settings}
    - {path: /var/log/app, type: Directory, mode: "0750", group: adm}
    - {path: /etc/app.conf.orig, type: Absent}
  permissions:
    - {path: /etc/ssh/ssh_host_*_key, mode: "0600", owner: root}
---
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData: {token: change-me}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data:
  settings: |
    verbose = false
