version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: floor/main\.go # it shares one buffer between slices on purpose
        text: appendAssign
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
