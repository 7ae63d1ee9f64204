"""An ordinary Celery application, which knows only RabbitMQ.

"worker" runs its worker. "producer" calls add with the numbers on each line of its input.
"""

import sys

from brokers import ARGUMENTS, PATIENCE, RABBITMQ, say
from celery import Celery

app = Celery("shop", broker=RABBITMQ, backend="rpc://")


@app.task(name="shop.add")
def add(x, y):
    return x + y


if ARGUMENTS == ["worker"]:
    app.worker_main(["worker", "--pool=solo", "--loglevel=info", "--without-mingle"])
else:
    for line in sys.stdin:
        x, y = map(int, line.split())
        result = add.delay(x, y)
        say("sent", x, y)
        say(f"{x} + {y} = {result.get(timeout=PATIENCE)}")
