"""Serves the given queue on RabbitMQ in the usual way, and shouts each body back."""

import pika
from brokers import ARGUMENTS, rabbitmq, say


def answer(channel, method, request, body):
    channel.basic_publish("", request.reply_to, body.upper(), pika.BasicProperties(correlation_id=request.correlation_id))
    channel.basic_ack(method.delivery_tag)


channel = rabbitmq()
channel.basic_consume(ARGUMENTS[0], answer)
say("ready.")
channel.start_consuming()
