#!/bin/sh
# Prints the directory of AsyncAPI's published schemas: in the cache, filled on first use.
set -eu

version=6.11.1
integrity=sha512-A3WBLqAKGoJ2+6FWFtpjBlCQ1oFCcs4GxF7zsIGvNqp/klGUHjlA3aAcZ9XMMpLGE8zPeYDz2x9FmO6DSuKraQ==

# The same place as Go's os.UserCacheDir, where the throwaway RabbitMQ is kept.
case $(uname) in
Darwin) cache=$HOME/Library/Caches/topicbridge ;;
*) cache=${XDG_CACHE_HOME:-$HOME/.cache}/topicbridge ;;
esac
specs=$cache/asyncapi-specs-$version

npm_from_conda() {
	command -v micromamba >/dev/null &&
		micromamba create --yes --quiet --prefix "$work/conda" --override-channels --channel conda-forge nodejs &&
		PATH=$work/conda/bin:$PATH
}

npm_from_debian() {
	[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
	apt-get update -qq || true # One broken source need not stop the install.
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends npm >/dev/null
}

# The package is only unpacked, so none of its code runs.
fetch() {
	if ! { command -v npm >/dev/null || npm_from_conda || npm_from_debian; }; then
		echo "The tests need npm, to fetch @asyncapi/specs. Put it on PATH."
		exit 1
	fi
	cd "$work"
	npm pack --json --ignore-scripts "@asyncapi/specs@$version" >packed.json
	if ! grep -qF "$integrity" packed.json; then
		echo "@asyncapi/specs $version does not have the checksum that this script pins."
		exit 1
	fi
	tar -xzf "asyncapi-specs-$version.tgz"
	[ -d "$specs" ] || mv package "$specs" # Another run may have been quicker.
}

if [ ! -d "$specs" ]; then
	echo "installing @asyncapi/specs into $cache" >&2
	mkdir -p "$cache"
	work=$(mktemp -d "$cache/asyncapi.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	fetch >&2
fi
echo "$specs"
