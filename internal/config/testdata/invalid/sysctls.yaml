apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: a}
spec:
  sysctls:
    vm.a: "1\nkernel.modules_disabled = 1"
    "vm.b\nkernel.c": 1
    net/../../etc/passwd: 1
    vm.drop_caches: 3
    fs.file-max: 1e+06
    fs.nr_open: "1.048576e+06"
    vm.octal: 010
    vm.huge: 99999999999999999999999
    vm.flag: off
    vm.empty:
    vm.list: [1, 2]
    vm.twice: 1
    vm/twice: 2
    net.nf_conntrack_max: 1
  unmanaged: [sysctl:vm/twice]
# findings
# f:6:5: error: spec.sysctls[vm.a]: "1\nkernel.modules_disabled = 1" holds a line break or another control character
#   hint: write it on one line
# f:7:5: error: spec.sysctls["vm.b\nkernel.c"]: "vm.b\nkernel.c" is not a sysctl key: it holds a space, a line break or one of = \ # ;
# f:8:5: error: spec.sysctls[net/../../etc/passwd]: "net/../../etc/passwd" is not a sysctl key: a part of it is empty, "." or ".."
# f:9:5: error: spec.sysctls[vm.drop_caches]: writing vm.drop_caches is an action, and leaves no value to keep or restore
#   hint: remove it
# f:10:18: error: spec.sysctls[fs.file-max]: without quotes 1e+06 is read as a decimal number
#   hint: write "1000000"
# f:11:5: error: spec.sysctls[fs.nr_open]: the kernel does not read 1.048576e+06, which is what Helm makes of a large number
#   hint: write all the digits, in quotes
# f:12:15: error: spec.sysctls[vm.octal]: without quotes 010 is read as the integer 8
#   hint: write "010"
# f:13:14: error: spec.sysctls[vm.huge]: without quotes 99999999999999999999999 is read as a decimal number
#   hint: write "99999999999999999999999"
# f:14:14: error: spec.sysctls[vm.flag]: without quotes off is read as a boolean
#   hint: write 1 or 0, or "off" for the word
# f:15:14: error: spec.sysctls[vm.empty]: has no value
#   hint: give it one or remove it; empty text is written ""
# f:16:14: error: spec.sysctls[vm.list]: want a single value, found a list
#   hint: put text that starts with { or [ in quotes
# f:18:5: error: spec.sysctls[vm/twice]: sysctl:vm.twice is declared twice, differently; the other is at f:17:5
#   hint: keep one of them
# f:19:5: warning: spec.sysctls[net.nf_conntrack_max]: kube-proxy sets this key too
#   hint: set it there, or tell that program to leave it alone
# f:20:15: error: spec.unmanaged[0]: sysctl:vm.twice is both declared and unmanaged in this config
#   hint: keep one of the two
