version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # What is written is synced and checked before it is closed.
      exclude-functions:
        - (*os.File).Close
        - golang.org/x/sys/unix.Close
        - (*github.com/jsimonetti/rtnetlink/v2.Conn).Close
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [exportfs]
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [keelson.dev/keelson]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
