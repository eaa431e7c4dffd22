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
        # Each folder of internal imports only itself and what it lists. docs/dev/architecture.md has the picture.
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: &internal [{pkg: github.com/waybill-sync/waybill/internal/, desc: imports point down}]
          allow:
            - github.com/waybill-sync/waybill/internal/base
        data:
          files: ["**/internal/data/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data
        connector:
          files: ["**/internal/connector/**", "!$test", "!**/connectortest/**"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/record
            - github.com/waybill-sync/waybill/internal/connector
        # job, verify and run know the contracts of connectors, and no connector itself.
        job:
          files: ["**/internal/job/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/
            - github.com/waybill-sync/waybill/internal/connector$
            - github.com/waybill-sync/waybill/internal/connector/config
            - github.com/waybill-sync/waybill/internal/connector/store$
            - github.com/waybill-sync/waybill/internal/job$
            - github.com/waybill-sync/waybill/internal/job/
        verify:
          files: ["**/internal/verify/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/
            - github.com/waybill-sync/waybill/internal/connector$
            - github.com/waybill-sync/waybill/internal/verify
        run:
          files: ["**/internal/run/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/
            - github.com/waybill-sync/waybill/internal/connector$
            - github.com/waybill-sync/waybill/internal/connector/config
            - github.com/waybill-sync/waybill/internal/connector/store$
            - github.com/waybill-sync/waybill/internal/connector/format/codec
            - github.com/waybill-sync/waybill/internal/job
            - github.com/waybill-sync/waybill/internal/verify
            - github.com/waybill-sync/waybill/internal/ledger
            - github.com/waybill-sync/waybill/internal/run
        # It also uses files, for the folder that gets a copy of the dirty rows.
        jobfile:
          files: ["**/internal/jobfile/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/
            - github.com/waybill-sync/waybill/internal/connector$
            - github.com/waybill-sync/waybill/internal/connector/config
            - github.com/waybill-sync/waybill/internal/connector/all
            - github.com/waybill-sync/waybill/internal/connector/files
            - github.com/waybill-sync/waybill/internal/connector/store$
            - github.com/waybill-sync/waybill/internal/job
        ledger:
          files: ["**/internal/ledger/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/
            - github.com/waybill-sync/waybill/internal/connector
            - github.com/waybill-sync/waybill/internal/job/params
            - github.com/waybill-sync/waybill/internal/ledger
        server:
          files: ["**/internal/server/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - github.com/waybill-sync/waybill/internal/base/
            - github.com/waybill-sync/waybill/internal/data/
            - github.com/waybill-sync/waybill/internal/job/params
            - github.com/waybill-sync/waybill/internal/ledger
            - github.com/waybill-sync/waybill/internal/server
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/waybill-sync/waybill/internal/test, desc: only tests import it}
        goroutines:
          files: ["!$test", "!**/internal/base/panics/**", "!**/connectortest/**"]
          deny:
            - {pkg: golang.org/x/sync/errgroup, desc: "use panics.Group, so that a panic fails the run and not the process"}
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
