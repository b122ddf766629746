#!/usr/bin/env bash
# Builds the release archives and their checksums.
#
#   scripts/release.sh VERSION [FOLDER]
#
# FOLDER defaults to dist. TARGETS, such as "linux/amd64", limits the platforms.
# The jars are built against the Spark and Trino that scripts/install-peers.sh installs.
set -euo pipefail

version=${1:-}
if [[ ! $version =~ ^v?[0-9][0-9A-Za-z.+-]*$ ]]; then
  echo "usage: scripts/release.sh VERSION [FOLDER], with a VERSION like v1.0.0" >&2
  exit 2
fi
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}
mkdir -p "${2:-dist}"
out=$(cd "${2:-dist}" && pwd)
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

if [[ -z ${ORCSMITH_PEERS:-} || -z ${ORCSMITH_SPARK3:-} || -z ${ORCSMITH_TRINO:-} ]]; then
  variables=$(scripts/install-peers.sh --spark3 --trino "${XDG_CACHE_HOME:-$HOME/.cache}/orcsmith-peers")
  eval "$variables"
fi
common=$stage/common
mkdir -p "$common/lib"
cp -R README.md CONTRIBUTING.md docs "$common/"
tar -cf - --exclude __pycache__ integrations/client/src integrations/{spark,trino}/{build.sh,src} integrations/python/{pyproject.toml,orcsmith} \
  integrations/spark/{resources,rewrite.py,run.py,pyproject.toml,orcsmith_spark} | tar -C "$common" -xf -
export JAVA_HOME=$ORCSMITH_SPARK3/lib/jvm
# A jar that is built against Spark 3.5 runs on 4.1 too.
SPARK_HOME=$(echo "$ORCSMITH_SPARK3"/lib/python3.11/site-packages/pyspark) integrations/spark/build.sh "$common/lib/orcsmith-spark.jar"
TRINO_HOME=$ORCSMITH_TRINO/opt/trino-server integrations/trino/build.sh "$stage/trino"
cp "$stage/trino/orcsmith-trino.jar" "$common/lib/"
# pip leaves files in the folder that it builds from.
cp -R "$common/integrations/python" "$stage/"
"$ORCSMITH_PEERS/bin/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$common/lib" "$stage/python"

archives=()
for target in $targets; do
  os=${target%/*} arch=${target#*/}
  name=orcsmith_${version}_${os}_${arch}
  mkdir "$stage/$name"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch \
    go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/" ./cmd/orcsmith
  cp -R "$common/." "$stage/$name/"
  if [ "$os" = windows ]; then
    archive=$name.zip
    rm -f "$out/$archive"
    (cd "$stage" && zip -qr "$out/$archive" "$name")
  else
    archive=$name.tar.gz
    tar -C "$stage" -czf "$out/$archive" "$name"
  fi
  archives+=("$archive")
done

cd "$out"
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" "${archives[@]}" | tee SHA256SUMS
