apiVersion: keelson.dev/v1
kind: NodeConfig
metadata: {name: a}
spec:
  files:
    - &a {path: /a, content: x}
    - {path: /b, <<: *a}
# findings
# f:7:8: error: spec.files[1]: "path" is also set by the << after it, and programs disagree on which wins
#   hint: put << first
