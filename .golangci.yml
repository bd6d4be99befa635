version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [judgement]
    staticcheck:
      # Messages are for users, and some end in a question or begin with a name.
      # The QF checks are optional refactorings, not defects.
      checks: [all, -ST1005, -QF1001, -QF1005]
formatters:
  enable: [gofmt]
