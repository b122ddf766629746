#!/usr/bin/env bash
# Builds the Spark catalog and data source against the jars of a Spark installation.
# Usage: SPARK_HOME=... build.sh OUT.jar
set -euo pipefail

if [[ $# -ne 1 || ! -d ${SPARK_HOME:-}/jars ]]; then
	echo "usage: SPARK_HOME=FOLDER $0 OUT.jar, where FOLDER/jars has Spark 3.5.3 or later" >&2
	exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

# Spark's jars name other jars and annotations that Spark does not ship, which -path and -classfile would report.
"${jdk}javac" -J-XX:TieredStopAtLevel=1 --release 17 -encoding UTF-8 -proc:none -Xlint:all,-path,-classfile -Werror \
	-cp "$SPARK_HOME/jars/*" -d "$classes" \
	"$here"/../client/src/org/orcsmith/client/*.java "$here"/src/org/orcsmith/spark/*.java
mkdir -p "$(dirname "$1")"
"${jdk}jar" --create --file "$1" -C "$classes" . -C "$here/resources" .
