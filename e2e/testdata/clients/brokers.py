"""What the scripts here share. Each is run as: SCRIPT RABBITMQ_URL TARGET_HOST:PORT ARGUMENT..."""

import sys

RABBITMQ, TARGET, *ARGUMENTS = sys.argv[1:]
# Only a failing test waits so long.
PATIENCE = 240


def rabbitmq():
    import pika

    return pika.BlockingConnection(pika.URLParameters(RABBITMQ)).channel()


def target():
    from proton.utils import BlockingConnection

    return BlockingConnection("amqp://" + TARGET, timeout=PATIENCE)


def say(*words):
    print(*words, file=sys.stderr, flush=True)


def expect(got, want):
    if got != want:
        sys.exit(f"got  {got!r}\nwant {want!r}")
