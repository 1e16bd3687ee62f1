apiVersion: keelson.dev/v1
kind: NodeTask
metadata: {name: a.b}
spec:
  script: "#!bash\ntrue"
  interval: 300
  env: {NODE_NAME: x, KEELSON_POD: x}
  files: {../x: y}
  tolerations: [{value: x}]
  resources: {requests: {cpu: 2, memroy: 1Gi}, limits: {cpu: 1, memory: "1e999999999"}}
  sidecars: [{name: task}]
---
apiVersion: keelson.dev/v1
kind: DNSCache
metadata: {name: a}
spec:
  clusterIP: 10.0.0.53
  replicas: {min: 3, max: 2}
  upstreams: [dns.example.com, 127.0.0.53, 10.0.0.53, "1.1.1.1#53"]
  forward: {"a/b": [192.0.2.1], Corp: [], corp.: [192.0.2.1]}
  hosts: {"*.example.com": [192.0.2.300]}
  nxdomain: [corp]
  cacheSize: 2000000
# findings
# f:3:12: error: metadata.name: "a.b" cannot be part of a workload's name
#   hint: use at most 40 characters, and no dot
# f:4:1: error: spec.image: is required
# f:5:3: error: spec.script: its #! line needs an absolute path
#   hint: write #!/bin/bash, or #!/usr/bin/env python3
# f:6:13: error: spec.interval: 300 is not a length of time
#   hint: give it a unit, as in 30s, 10m or 1h30m
# f:7:9: error: spec.env.NODE_NAME: is set by Keelson
#   hint: remove it
# f:7:23: error: spec.env.KEELSON_POD: is set by Keelson
#   hint: remove it
# f:8:17: error: spec.files[../x]: without quotes y is read as a boolean
#   hint: write "y"
# f:9:17: error: spec.tolerations[0]: Equal needs a key, and Exists takes no value
# f:10:26: error: spec.resources.requests.cpu: 2 is more than the limit of 1
# f:10:34: error: spec.resources.requests.memroy: unknown value "memroy"
#   hint: did you mean "memory"?
# f:10:65: error: spec.resources.limits.memory: "1e999999999" is not a quantity
#   hint: write one such as 100m or 64Mi
# f:11:14: error: spec.sidecars[0]: needs an image or a command
# f:11:15: error: spec.sidecars[0].name: "task" is taken, or is not a container's name
#   hint: use lower-case letters, digits and dashes; task and runner are Keelson's
# f:18:22: error: spec.replicas.max: 2 is less than 3
# f:19:15: error: spec.upstreams[0]: "dns.example.com" is not a server's address
#   hint: write 192.0.2.1, 192.0.2.1:5353, "2001:db8::1" or "[2001:db8::1]:5353"
# f:19:32: error: spec.upstreams[1]: 127.0.0.53 is the pod itself, and not its node
#   hint: name a server that pods can reach
# f:19:44: error: spec.upstreams[2]: 10.0.0.53 is this cache's own address, so queries would go round in a loop
# f:19:55: error: spec.upstreams[3]: "1.1.1.1#53" is not a server's address
#   hint: write 192.0.2.1, 192.0.2.1:5353, "2001:db8::1" or "[2001:db8::1]:5353"
# f:20:13: error: spec.forward[a/b]: "a/b" is not a domain name
#   hint: write one such as corp.example.com, with no wildcard and no dot in front
# f:20:33: error: spec.forward.Corp: needs a list of addresses
# f:20:43: error: spec.forward[corp.]: corp is given twice
#   hint: keep one of them
# f:21:11: error: spec.hosts[*.example.com]: "*.example.com" is not a domain name
#   hint: write one such as corp.example.com, with no wildcard and no dot in front
# f:21:29: error: spec.hosts[*.example.com][0]: "192.0.2.300" is not an IP address
# f:22:14: error: spec.nxdomain[0]: corp is forwarded too
#   hint: keep one of the two
# f:23:3: error: spec.cacheSize: 2000000 is more than 1000000
