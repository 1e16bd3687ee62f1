apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: a}
spec:
  files:
    - {path: /a, content: "x}
  sysctls: {}
# findings
# f:8:1: error: not valid YAML: found unexpected end of stream
#   hint: check the indentation, quotes and brackets from line 6 on
