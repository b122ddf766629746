#!/usr/bin/env bash
# Starts Trino on loopback, and has it read tables value for value, both as
# external Hive tables and as Iceberg exports, with bloom filters on.
set -euo pipefail
: "${ORCSMITH_TRINO:?is not set: scripts/install-peers.sh --trino DIR installs Trino and prints it}"
cd "$(dirname "$0")/.."
go test -tags interop -count=1 -v -run '^TestTrino$' ./cmd/orcsmith
