apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: a}
spec:
  files:
	- path: /a
# findings
# f:6:1: error: not valid YAML: found character that cannot start any token
#   hint: indent with spaces: YAML does not allow tabs there
