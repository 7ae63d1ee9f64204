"""Runs one Qpid Proton scenario: proton_client.py HOST:PORT SCENARIO.

The sandbox must have an empty queue "q" that subscribes to "orders/>".
"""

import os
import sys

from proton import Delivery, Message, Timeout, int32
from proton.utils import BlockingConnection

ADDRESS, SCENARIO = sys.argv[1:]


def connect(**options):
    return BlockingConnection("amqp://" + ADDRESS, timeout=20, **options)


def expect(got, want):
    if got != want:
        sys.exit(f"got {got!r:.200}, want {want!r:.200}")


def take(receiver):
    message = receiver.receive()
    receiver.accept()
    return message


def echo(connection, body):
    connection.create_sender("queue://q").send(Message(body=body))
    expect(take(connection.create_receiver("queue://q")).body, body)


def relay():
    connection = connect(user="any", password="thing", allowed_mechs="PLAIN", allow_insecure_mechs=True)
    properties = {"count": int32(3), "name": "é", "ratio": 0.5}
    sender = connection.create_sender(None)
    sender.send(Message(address="topic://orders/eu", body="by topic", durable=True, properties=properties))
    sender.send(Message(address="queue://q", body="by name"))
    receiver = connection.create_receiver("q")
    first = take(receiver)
    expect((first.body, first.durable, first.properties), ("by topic", True, properties))
    expect(take(receiver).body, "by name")
    connection.close()


def addressed():
    connection = connect(allowed_mechs="ANONYMOUS")
    sender = connection.create_sender("topic://orders/us")
    for n in range(200):
        sender.send(Message(address="queue://overridden", body=n))
    receiver = connection.create_receiver("queue://q", credit=7)
    expect([take(receiver).body for _ in range(200)], list(range(200)))
    connection.close()


def without_sasl():
    connection = connect(sasl_enabled=False)
    echo(connection, "hello")
    connection.close()


def multi_frame():
    connection = connect()
    echo(connection, os.urandom(3_000_000))
    connection.close()


def heartbeats():
    # Proton drops the connection unless the sandbox speaks during the wait.
    connection = connect(heartbeat=1)
    try:
        connection.wait(lambda: False, timeout=2.5)
    except Timeout:
        pass
    echo(connection, "still here")
    connection.close()


def topic_receiver():
    connection = connect()
    receiver = connection.create_receiver("topic://news/*/tech")
    sender = connection.create_sender(None)
    for topic in ("news/eu/sport", "news/eu/tech"):
        sender.send(Message(address="topic://" + topic, body=topic))
    expect(take(receiver).body, "news/eu/tech")
    connection.close()


def dynamic_receiver():
    connection = connect()
    receiver = connection.create_receiver(None, dynamic=True)
    connection.create_sender(receiver.remote_source.address).send(Message(body="reply"))
    expect(take(receiver).body, "reply")
    connection.close()


def redelivery():
    connection = connect()
    connection.create_sender("q").send(Message(body="again", priority=7))
    receiver = connection.create_receiver("q")
    expect(receiver.receive().delivery_count, 0)
    receiver.release()
    message = take(receiver)
    expect((message.body, message.priority, message.delivery_count), ("again", 7, 1))
    connection.close()


def rejection():
    connection = connect()
    delivery = connection.create_sender("queue://missing").send(Message(body="lost"), error_states=[])
    expect(delivery.remote_state, Delivery.REJECTED)
    expect(delivery.remote.condition.description, "SMF AD ack response error")
    connection.close()


def drain():
    connection = connect()
    sender = connection.create_sender("q")
    sender.send(Message(body="before"))
    receiver = connection.create_receiver("q", credit=0)
    receiver.link.drain(5)
    connection.wait(lambda: not receiver.link.draining())
    expect(take(receiver).body, "before")
    receiver.link.drain_mode = False
    sender.send(Message(body="after"))
    expect(take(receiver).body, "after")
    connection.close()


globals()[SCENARIO]()
print("passed")
