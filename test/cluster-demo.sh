#!/usr/bin/env bash
# The script behind make cluster-demo.
set -euo pipefail
cd "$(dirname "$0")/.."
lab=test/lab/cluster.sh
run() { printf '\n$ %s\n' "$*"; $lab exec "$@"; }
look() {
  echo
  for node in node1 node2 node3; do echo "$node: net.core.somaxconn = $($lab node $node sysctl -n net.core.somaxconn)"; done
}

$lab up
[[ -n ${KEEP:-} ]] || trap '$lab down' EXIT
for image in dist/keelson.tar dist/keelson-controller.tar; do $lab load $image >/dev/null; done

run helm install keelson charts/keelson --namespace keelson --create-namespace --set image.pullPolicy=Never --wait
run kubectl label node node2 tier=storage
printf '\n$ kubectl apply -f examples/layers.yaml  # with node3 as db-1\n'
sed 's/nodeNames: \[db-1\]/nodeNames: [node3]/' examples/layers.yaml | $lab exec kubectl apply -f -
run kubectl wait --for=condition=Ready nodeconfigs --all --timeout=2m
run kubectl get keelson
look
[[ -z ${KEEP:-} ]] || printf '\nThe lab is still up: try "%s exec kubectl get nodestates", and end it with "%s down".\n' $lab $lab
