apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: a}
spec:
  sysctls: {vm.a: 1, vm.same: 0x10, vm.b: 1}
---
apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: b}
spec:
  sysctls: {vm/a: 2, -vm.same: 16}
  unmanaged: [sysctl:vm.b]
# findings
# f:5:37: error: sysctl:vm.b: conflict: b (f:12:15) and a (f:5:37) have equal rank and disagree
#   hint: make them agree, or give one a higher priority
# f:11:13: error: sysctl:vm.a: conflict: a (f:5:13) and b (f:11:13) have equal rank and disagree
#   hint: make them agree, or give one a higher priority
