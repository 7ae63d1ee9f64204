"""Calls the given queue on RabbitMQ with direct reply-to."""

import pika
from brokers import ARGUMENTS, PATIENCE, expect, rabbitmq

DIRECT = "amq.rabbitmq.reply-to"
channel = rabbitmq()
replies = []
channel.basic_consume(DIRECT, lambda _, __, properties, body: replies.append((properties.correlation_id, body)), auto_ack=True)
words = ["one", "two", "three"]
for word in words:
    channel.basic_publish("", ARGUMENTS[0], word, pika.BasicProperties(reply_to=DIRECT, correlation_id="call " + word))
for _ in words:
    if len(replies) < len(words):
        channel.connection.process_data_events(PATIENCE)
expect(sorted(replies), sorted(("call " + word, word.upper().encode()) for word in words))
