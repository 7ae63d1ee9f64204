"""Publishes headers with pika, and reads them from the twin of "q" with the given snippet of the docs."""

import datetime
import decimal

import pika
from brokers import ARGUMENTS, expect, rabbitmq, target

documented = {}
exec(ARGUMENTS[0], documented)

sent = {
    "eta": None,
    "timelimit": [None, 30],
    "text": '{"amqp_type":"void"}',
    "number": 7,
    "utf8-bytes": b"abc",
    "bytes": b"\xff",
    "price": decimal.Decimal("-3.14"),
    "at": datetime.datetime(2023, 11, 14, 22, 13, 20, tzinfo=datetime.timezone.utc),
    "table": {"no": False, "yes": True, "big": 2**62 + 1, "empty": "", "none": b"", "list": [], "": {}, b"\xff": 1},
}
channel = rabbitmq()
channel.confirm_delivery()
channel.basic_publish("amq.direct", "k", b"", pika.BasicProperties(headers=sent, cluster_id="east"))

properties = target().create_receiver("queue://q").receive().properties
expect(documented["headers"](properties), sent)
expect(properties["amqp_cluster_id"], "east")
