#!/bin/sh
# Makes sure that the tests' Python has the clients that others wrote: Qpid Proton, pika and Celery.
set -eu

python=${TOPICBRIDGE_PYTHON:-/usr/bin/python3}

# missing prints the Debian package of each module that cannot be imported.
missing() {
	for client in proton:python3-qpid-proton pika:python3-pika celery:python3-celery; do
		"$python" -c "import ${client%:*}" 2>/dev/null || printf ' %s' "${client#*:}"
	done
}

packages=$(missing)
[ -z "$packages" ] && exit 0

# Debian's packages only serve Debian's own interpreter.
if [ "$python" = /usr/bin/python3 ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
	echo "installing$packages" >&2
	apt-get update -qq || true # One broken source need not stop the install.
	# shellcheck disable=SC2086 # one word for each package
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $packages >/dev/null
	packages=$(missing)
	[ -z "$packages" ] && exit 0
fi

cat >&2 <<END
The tests need Qpid Proton, pika and Celery, and $python cannot import them all. Either
  install what is missing:  sudo apt-get install$packages
  or set TOPICBRIDGE_PYTHON to a Python that has python-qpid-proton, pika and celery.
END
exit 1
