apiVersion: v2
name: keelson
description: Manages the Linux layer under Kubernetes pods
type: application
version: 0.1.0
appVersion: 0.1.0
# From 1.30 on a pod's token names its node, which is what confines an agent.
kubeVersion: ">=1.30.0-0"
