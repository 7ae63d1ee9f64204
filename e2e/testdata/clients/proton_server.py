"""Serves a twin on the target, and simply answers to each request's reply-to.

"upper QUEUE" shouts the body back. "celery QUEUE" does the task of celery_app.py, by Celery's protocol.
"""

import json

from brokers import ARGUMENTS, say, target
from proton import Message


def upper(request):
    return Message(body=request.body.upper(), inferred=True)


def celery(request):
    assert request.properties["task"] == "shop.add"
    arguments, _, _ = json.loads(request.body)
    outcome = {"task_id": request.properties["id"], "status": "SUCCESS", "result": sum(arguments), "traceback": None, "children": []}
    return Message(body=json.dumps(outcome), content_type="application/json", content_encoding="utf-8")


service, queue = ARGUMENTS
connection = target()
sender = connection.create_sender(None)
receiver = connection.create_receiver("queue://" + queue)
say("ready.")
while True:
    request = receiver.receive(timeout=None)
    reply = {"upper": upper, "celery": celery}[service](request)
    reply.address, reply.correlation_id = request.reply_to, request.correlation_id
    sender.send(reply)
    receiver.accept()
