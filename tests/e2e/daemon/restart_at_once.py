"""Starts the sandbox `box` twenty times, each the moment that it is listed as stopped."""

import http.client
import json
import os
import socket


def call(method, path, body=None):
    connection = http.client.HTTPConnection("p")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(os.environ["PADDOCK_HOME"] + "/paddock.sock")
    connection.request(method, "/v1/sandboxes/box" + path, body)
    return json.load(connection.getresponse())


for _ in range(20):
    print(call("POST", "/start", "{}").get("error", "started"))
    if not any(call("GET", "")["state"] == "stopped" for _ in range(100000)):
        print("it never stopped")
