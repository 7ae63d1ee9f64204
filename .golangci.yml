version: "2"

run:
  tests: true
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - exhaustive
    - misspell
    - nilerr
    - revive
    - unconvert
  settings:
    exhaustive:
      default-signifies-exhaustive: true
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
