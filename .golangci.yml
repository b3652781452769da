version: "2"

run:
  relative-path-mode: cfg

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  disable:
    - govet # `make lint` runs go vet itself, on both toolchains

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
    # Outside tests, imports point down this list:
    # driver, conn, rows, engine/*, engine, runstream, internal.
    depguard:
      rules:
        driver:
          files: ["${base-path}/driver/*.go", "!$test"]
          deny:
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine/embedded, desc: it makes every program dynamically linked }
        conn:
          files: ["${base-path}/conn/**", "!$test"]
          deny:
            - { pkg: github.com/arrowhouse-go/arrowhouse/driver, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine/native, desc: conn knows only the contract }
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine/chhttp, desc: conn knows only the contract }
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine/embedded, desc: conn knows only the contract }
        rows:
          files: ["${base-path}/rows/**", "!$test"]
          deny:
            - { pkg: github.com/arrowhouse-go/arrowhouse/driver, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/conn, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine/, desc: rows knows no transport }
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          deny:
            - { pkg: github.com/arrowhouse-go/arrowhouse/driver, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/conn, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/rows, desc: imports point down }
        contract:
          files: ["${base-path}/engine/*.go", "!$test"]
          deny:
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine/, desc: imports point down }
        runstream:
          files: ["${base-path}/runstream/**", "!$test"]
          allow: [$gostd, github.com/arrowhouse-go/arrowhouse/runstream]
        # The two exceptions are modules of their own, which use the driver as an application does.
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/bench/**", "!${base-path}/internal/compat/**", "!$test"]
          deny:
            - { pkg: github.com/arrowhouse-go/arrowhouse/driver, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/conn, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/rows, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/engine, desc: imports point down }
            - { pkg: github.com/arrowhouse-go/arrowhouse/runstream, desc: imports point down }

  exclusions:
    rules:
      - { source: '[!=]= io\.EOF', linters: [errorlint] } # only io.EOF itself is a clean end; a wrapped one is a broken connection
      - { path: conn/task.go, linters: [unparam] } # it misses that the methods implement Task
    presets:
      - std-error-handling # unchecked errors of Close, Flush, Remove and printing

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
