"""Calls the given address on the target from a temporary queue, with each type of correlation id."""

import uuid

from brokers import ARGUMENTS, expect, target
from proton import Message, ulong

connection = target()
receiver = connection.create_receiver(None, dynamic=True)
sender = connection.create_sender(ARGUMENTS[0])
for correlation_id in ["text", uuid.uuid4(), ulong(7), b"\xff\x00"]:
    request = Message(body="hello", reply_to=receiver.link.remote_source.address, correlation_id=correlation_id)
    sender.send(request)
    reply = receiver.receive()
    receiver.accept()
    expect((reply.correlation_id, reply.body), (correlation_id, b"HELLO"))
connection.close()
