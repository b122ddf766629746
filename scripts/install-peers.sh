#!/usr/bin/env bash
# Installs the programs that the interop tests and the benchmarks run against,
# and prints the variables that lead to them.
set -euo pipefail

usage() {
	cat <<'TEXT'
usage: scripts/install-peers.sh [--spark3] [--trino] DIR

Installs Spark 4.1 (with ORC Java), ORC C++, pyarrow, DuckDB, Polars, pyiceberg,
MinIO and the Python linters in DIR/peers, and kcat in DIR/kcat. Builds
fake-gcs-server in DIR/fake-gcs. It needs micromamba and Go. A second run does
nothing, unless the list of packages has changed.

  --spark3  also install Spark 3.5 in DIR/spark3
  --trino   also install Trino in DIR/trino

example: eval "$(scripts/install-peers.sh ~/.cache/orcsmith-peers)"
TEXT
}

# install VARIABLE FOLDER PACKAGE...
install() {
	local variable=$1 prefix=$root/$2
	shift 2
	local stamp=$prefix/.orcsmith-packages
	if [[ ! -f $stamp || $(<"$stamp") != "$*" ]]; then
		if ! command -v micromamba >/dev/null; then
			echo "install-peers.sh: micromamba is not on the PATH; install it first" >&2
			exit 1
		fi
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
		echo "$*" >"$stamp" # last, so that an interrupted run starts again
	fi
	printf 'export %s=%q\n' "$variable" "$prefix"
}

# build VARIABLE FOLDER MODULE@VERSION, for a program that conda-forge lacks
build() {
	local variable=$1 prefix=$root/$2
	local stamp=$prefix/.orcsmith-packages
	if [[ ! -f $stamp || $(<"$stamp") != "$3" ]]; then
		CGO_ENABLED=0 GOBIN=$prefix/bin go install "$3" >&2
		echo "$3" >"$stamp"
	fi
	printf 'export %s=%q\n' "$variable" "$prefix"
}

spark3=false trino=false root=
for argument; do
	case $argument in
	--spark3) spark3=true ;;
	--trino) trino=true ;;
	-h | --help) usage && exit 0 ;;
	-*) usage >&2 && exit 2 ;;
	*) if [[ -z $root ]]; then root=$argument; else usage >&2 && exit 2; fi ;;
	esac
done
if [[ -z $root ]]; then
	usage >&2
	exit 2
fi
mkdir -p "$root"
root=$(cd "$root" && pwd)

install ORCSMITH_PEERS peers python=3.13 pyspark=4.1.2 pyarrow python-duckdb orc minio-server pyiceberg \
	openjdk=17 ruff mypy pytest pandas polars pytz setuptools
install ORCSMITH_KCAT kcat kafkacat=1.7.1
build ORCSMITH_FAKE_GCS fake-gcs github.com/fsouza/fake-gcs-server@v1.56.1
if $spark3; then
	install ORCSMITH_SPARK3 spark3 python=3.11 pyspark=3.5.5 openjdk=17
fi
if $trino; then
	install ORCSMITH_TRINO trino trino-server=434 openjdk=17
fi
