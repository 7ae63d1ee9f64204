#!/bin/sh
# Makes sure that the tests' Python has Qpid Proton, the independent client that checks the sandbox.
set -eu

python=${TOPICBRIDGE_PYTHON:-/usr/bin/python3}
has_proton() { "$python" -c 'import proton' 2>/dev/null; }

has_proton && exit 0

# Debian's package only serves Debian's own interpreter.
if [ "$python" = /usr/bin/python3 ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
	echo "installing python3-qpid-proton" >&2
	apt-get update -qq || true # One broken source need not stop the install.
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends python3-qpid-proton >/dev/null
	has_proton && exit 0
fi

cat >&2 <<END
The tests need Qpid Proton, which $python cannot import. Either
  install it:  sudo apt-get install python3-qpid-proton
  or set TOPICBRIDGE_PYTHON to a Python that has the python-qpid-proton package.
END
exit 1
