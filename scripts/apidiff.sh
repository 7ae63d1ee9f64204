#!/bin/sh
# Compares the exported API of the packages outside internal/ with the last
# release's, and fails on an incompatible change.
set -eu
. "$(dirname "$0")/common.sh"
cd "$root"

version=v0.0.0-20261121134650-e1094eeca1b5 # of golang.org/x/exp
prefix=$cache/apidiff-$version
apidiff=$prefix/bin/apidiff

if [ ! -x "$apidiff" ]; then
	echo "installing apidiff $version into $prefix" >&2
	GOBIN=$prefix/bin go install "golang.org/x/exp/cmd/apidiff@$version"
fi

module=$(go list -m)
release=$(scripts/release.sh)
make_work

(cd "$release" && "$apidiff" -m -w "$work/release" "$module")
"$apidiff" -m -w "$work/current" "$module"

# apidiff exits 0 whatever it finds, so its report decides. Its log names every
# internal package, and is of use only if it could not compare.
if ! changes=$("$apidiff" -m -incompatible "$work/release" "$work/current" 2>"$work/log"); then
	cat "$work/log" >&2
	exit 1
fi
if [ -n "$changes" ]; then
	printf 'The exported API is incompatible with %s:\n%s\n' "${release##*/}" "$changes" >&2
	exit 1
fi
echo "The exported API is compatible with ${release##*/}."
