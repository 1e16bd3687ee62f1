#!/usr/bin/env bash
# Checks that a running lab does what the tests rely on, to tell a broken lab from a broken Keelson.
# It kills the API server, and makes node1 rejoin and reboot.
# shellcheck source=test/lab/cluster-lib.sh
. "$(dirname "$0")/cluster-lib.sh"
lab() { "$HERE/cluster.sh" "$@"; }
k() { lab exec kubectl --namespace lab-check "$@"; }
pods() { k get pods --selector "app=$1" -o "jsonpath={.items[*].$2}"; }

daemon_set() { # NAME POD_FIELDS CONTAINER_FIELDS
  k apply -f - >/dev/null <<END
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: $1}, spec: {selector: {matchLabels: {app: $1}},
 template: {metadata: {labels: {app: $1}}, spec: {terminationGracePeriodSeconds: 1, $2,
  containers: [{name: main, image: "localhost/busybox:lab", imagePullPolicy: Never, $3}]}}}}
END
  k rollout status "daemonset/$1" --timeout "${LAB_TIMEOUT}s" >/dev/null
}

k create namespace lab-check >/dev/null
daemon_set plain 'securityContext: {runAsUser: 65532}' \
  'command: [sh, -c, "echo hello; exec httpd -f -p 8080 -h /etc"], resources: {limits: {memory: 64Mi, cpu: 500m}}'
daemon_set host 'hostPID: true, hostNetwork: true, hostIPC: true' \
  'command: [sleep, "2147483647"], securityContext: {privileged: true}'

for pod in $(pods plain metadata.name); do
  [[ $(k logs "$pod") == hello ]] || die "$pod has no log"
  k exec "$pod" -- nc -w 10 10.96.0.1 443 -e true || die "$pod cannot reach the API server"
done
for address in $(pods plain status.podIP); do
  await lab exec bash -c ": </dev/tcp/$address/8080"
done
say "ordinary pods: logs, exec and the network work"

for pod in $(pods host metadata.name); do
  k exec "$pod" -- nsenter -t 1 -m -- /usr/bin/systemctl is-active --quiet kubelet || die "$pod cannot enter its node"
  k exec "$pod" -- sh -c '! stat -c %u /proc/sys/vm/swappiness | grep -qx 0' || die "$pod owns the machine's sysctls"
done
say "privileged pods reach their node, and are not the machine's root"

lab stop-api
! k get namespace lab-check >/dev/null 2>&1 || die "the API server still answers"
lab start-api
k get namespace lab-check >/dev/null
say "the API server comes back with its data"

lab rejoin node1 --register-with-taints lab-check=:NoSchedule
[[ $(k get node node1 -o 'jsonpath={.spec.taints[*].key}') == *lab-check* ]] || die "node1 rejoined without its taint"
lab rejoin node1
say "a node rejoins"

boot_id() { k get node node1 -o 'jsonpath={.status.nodeInfo.bootID}'; }
rebooted() { local id; id=$(boot_id) && [[ $id != "$1" ]]; }
before=$(boot_id)
lab node node1 systemctl reboot || true
await rebooted "$before"
say "a node reboots"

lab exec kubectl delete namespace lab-check --wait=false >/dev/null
