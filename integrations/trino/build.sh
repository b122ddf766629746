#!/usr/bin/env bash
# Builds the connector into a folder that Trino loads as a plugin. Given a release's jar, it compiles nothing.
set -euo pipefail
if [[ $# -lt 1 || $# -gt 2 || -z $1 || -z ${TRINO_HOME:-} ]]; then
	echo "usage: TRINO_HOME=FOLDER $0 OUT_DIR [JAR]" >&2
	exit 2
fi
out=$1
here=$(dirname "${BASH_SOURCE[0]}")
hive=$TRINO_HOME/plugin/hive
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
if [[ ! -d $hive/hdfs ]]; then
	echo "$0: $hive/hdfs is missing: set TRINO_HOME to the folder of a Trino 434 server" >&2
	exit 2
fi
if [[ -e $out && ! -f $out/orcsmith-trino.jar && -n $(ls -A "$out") ]]; then
	echo "$0: $out holds something else: name a new folder, such as $TRINO_HOME/plugin/orcsmith" >&2
	exit 2
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ $# -eq 2 ]]; then
	cp "$2" "$work/orcsmith-trino.jar"
else
	# Trino's jars name annotations that they do not ship, which -classfile would report.
	"${jdk}javac" --release 17 -encoding UTF-8 -proc:none -Xlint:all,-classfile -Werror -d "$work/classes" -cp "$hive/*:$TRINO_HOME/lib/*" \
		"$here"/../client/src/org/orcsmith/client/*.java "$here"/src/org/orcsmith/trino/*.java
	mkdir -p "$work/classes/META-INF/services"
	echo org.orcsmith.trino.OrcsmithPlugin >"$work/classes/META-INF/services/io.trino.spi.Plugin"
	"${jdk}jar" --create --file "$work/orcsmith-trino.jar" -C "$work/classes" .
fi
mkdir -p "$out/hdfs"
rm -f "$out"/*.jar "$out"/hdfs/*.jar
cp "$work/orcsmith-trino.jar" "$out"

# The ORC reader and the file systems are Trino's own. Hive's metastores and other formats stay behind.
libraries=()
for jar in "$hive"/*.jar; do
	case ${jar##*/} in
	trino-hive* | trino-parquet* | parquet-* | avro-* | alluxio-* | coral-* | rubix-* | *thrift* | aws-java-sdk-*) ;;
	*) libraries+=("$jar") ;;
	esac
done
link_or_copy() { ln -L "$@" 2>/dev/null || cp -L "$@"; }
link_or_copy "${libraries[@]}" "$out"
link_or_copy "$hive"/hdfs/*.jar "$out/hdfs"
