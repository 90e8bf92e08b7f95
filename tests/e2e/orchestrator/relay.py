"""Passes a command on to the daemon for a client of port 8100, as the dashboard does.

Prints the reply. The argument says who the client is: browser, gone or jail.
"""
import os
import socket
import subprocess
import sys

who = sys.argv[1]
server = socket.create_server(("127.0.0.1", 8100))
if who == "jail":
    connect = ["paddock", "exec", "box", "--", "bash", "-c", "cat < /dev/tcp/127.0.0.1/8100"]
    jail = subprocess.Popen(connect, stdin=subprocess.DEVNULL)
else:
    browser = socket.create_connection(("127.0.0.1", 8100))
near, (address, port) = server.accept()
if who == "gone":
    browser.close()

subprocess.run(
    ["curl", "-sS", "--unix-socket", os.environ["PADDOCK_HOME"] + "/paddock.sock",
     "-H", f"Paddock-Client: {address}:{port}",
     "http://paddock/v1/sandboxes/box/allow", "-d", '{"rules": ["a.example"]}'],
    check=True)
near.close()
if who == "jail":
    jail.wait()
