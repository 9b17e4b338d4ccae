version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The linter does not follow package private's generic interface to the fields that it reaches.
      - linters: [unused]
        text: '(field|type) \w+Access is unused'
      - linters: [unused]
        path: ^internal/private/
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
