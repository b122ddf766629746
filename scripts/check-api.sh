#!/usr/bin/env bash
# Compares the Go API with that of the last release, and fails if a program written
# against the release might no longer compile.
#
# usage: scripts/check-api.sh [--save]
#
# With --save, an API that passes becomes the one to compare with. Do that for each release.
set -euo pipefail
cd "$(dirname "$0")/.."

saved=scripts/released-api.export
module=$(go list -m)
apidiff() { go run golang.org/x/exp/cmd/apidiff@v0.0.0-20260112195511-716be5621a96 -m "$@"; }

if [[ $# -gt 1 || ${1:---save} != --save ]]; then
	echo "usage: scripts/check-api.sh [--save]" >&2
	exit 2
fi

# apidiff exits with 0 whatever it finds, and names each internal package that it ignores.
broken=$(apidiff -incompatible "$saved" "$module" 2> >(grep -v '^Ignoring internal package' >&2))
if [[ -n $broken ]]; then
	printf 'These changes break programs written against the last release. Undo them, and add new names instead:\n%s\n' "$broken" >&2
	exit 1
fi
echo "The Go API keeps all that the last release promised."

if [[ ${1:-} == --save ]]; then
	apidiff -w "$saved" "$module"
fi
