#!/bin/sh
# Prints a directory with the source of the last release, and its binary as ./topicbridge. Both come
# from this repository's history, and are cached. Exits with status 3 if there is no such history.
set -eu
. "$(dirname "$0")/common.sh"
cd "$root"

release=560f1d8
name=release-$release
if [ ! -x "$cache/$name/topicbridge" ]; then
	if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
		echo "release $release is not in this checkout: use a full git clone, or run git fetch --unshallow" >&2
		exit 3
	fi
	make_work
	git archive --prefix "$name/" --output "$work/source.tar" "$release"
	tar -xf "$work/source.tar" -C "$work"
	CGO_ENABLED=0 go build -C "$work/$name" -o topicbridge ./cmd/topicbridge >&2
	# Another run may have got there first.
	mv "$work/$name" "$cache" 2>/dev/null || [ -x "$cache/$name/topicbridge" ]
fi
echo "$cache/$name"
