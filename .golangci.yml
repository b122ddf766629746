version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions:
        # Vacuum sweeps what a deferred Abort leaves.
        - (github.com/orcsmith/orcsmith/storage.Upload).Abort
        - (*github.com/orcsmith/orcsmith/internal/meta/quarantine.Writer).Abort
        # These keep their first error for Flush.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteString
        - (*github.com/hamba/avro/v2.Writer).Write
    misspell:
      ignore-rules: [ect] # one of Java's names for time zones
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
