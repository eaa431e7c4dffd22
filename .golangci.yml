version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - revive
    - rowserrcheck
    - sqlclosecheck
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    thelper:
      test:
        begin: false
      tb:
        name: false
    misspell:
      ignore-rules: [doub] # as SQLite matches DOUBLE
    depguard:
      rules:
        accumulator:
          files: ["**/accumulator/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/DataDog/sketches-go, github.com/axiomhq/hyperloglog, github.com/zeebo/xxh3]
        coordinator:
          files: ["**/internal/run/coordinator/*.go", "!$test"]
          deny:
            - {pkg: os, desc: the coordinator does no I/O}
            - {pkg: time, desc: the coordinator reads no clock}
            - {pkg: sync, desc: the coordinator takes no lock}
        temporal:
          files: ["!**/internal/run/cluster/**"]
          deny:
            - {pkg: go.temporal.io, desc: only cluster knows Temporal}
        connectors:
          files: ["**/internal/connector/**", "**/internal/data/record/**", "**/internal/job/**"]
          deny:
            - {pkg: github.com/waybill-sync/waybill/internal/data/counters, desc: counting happens once, in task}
            - {pkg: github.com/waybill-sync/waybill/internal/run/attempt, desc: imports point down}
            - {pkg: github.com/waybill-sync/waybill/internal/run/engine, desc: imports point down}
            - {pkg: github.com/waybill-sync/waybill/internal/ledger, desc: imports point down}
  exclusions:
    rules:
      # A Close that can lose data is checked; a deferred one ends what was only read.
      - linters: [errcheck]
        source: 'defer .*\.(Close|RemoveAll)\('

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/waybill-sync/waybill]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
