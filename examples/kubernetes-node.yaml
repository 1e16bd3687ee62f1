# Kernel settings for a busy Kubernetes node.
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: kubernetes-node}
spec:
  sysctls:
    net.ipv4.ip_forward: 1
    # These exist only once br_netfilter is loaded. The dash skips them until then.
    -net.bridge.bridge-nf-call-iptables: 1
    -net.bridge.bridge-nf-call-ip6tables: 1
    fs.inotify.max_user_instances: 8192
    fs.inotify.max_user_watches: 1048576
    net.core.somaxconn: 32768
    net.ipv4.neigh.default.gc_thresh2: 8192
    net.ipv4.neigh.default.gc_thresh3: 16384
    net.ipv4.ip_local_reserved_ports: 30000-32767
    kernel.panic: 10
    kernel.panic_on_oops: 1
