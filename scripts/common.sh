# shellcheck shell=sh disable=SC2034 # the variables are for the scripts that source this one
# What the other scripts share.

root=$(cd "$(dirname "$0")/.." && pwd)

# The same place as Go's os.UserCacheDir, where the tests look.
case $(uname) in
Darwin) cache=$HOME/Library/Caches/topicbridge ;;
*) cache=${XDG_CACHE_HOME:-$HOME/.cache}/topicbridge ;;
esac

has() { command -v "$1" >/dev/null; }

# make_work sets $work to a new directory that goes when the script ends. It is in the cache, so
# that a finished download can be renamed into place.
make_work() {
	mkdir -p "$cache"
	work=$(mktemp -d "$cache/work.XXXXXX")
	trap 'rm -rf "$work"' EXIT
}

# Usage: conda_create PREFIX PACKAGE
conda_create() {
	has micromamba && micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2"
}

# One broken source need not stop what follows, and a user who is not root keeps the lists as they are.
apt_update() {
	[ "$(id -u)" != 0 ] || apt-get update -qq || true
}
