"""What the trials' programs in a box start with."""

import json
import socket


def connect():
    return socket.create_connection(("127.0.0.1", 3128))


def rest_of(link):
    """All that comes until the broker hangs up."""
    heard = b""
    try:
        while piece := link.recv(1 << 16):
            heard += piece
    except ConnectionError:
        pass
    return heard.decode(errors="replace")


def exchange(request):
    """The status of the answer and the start of its body, on one line."""
    link = connect()
    try:
        link.sendall(request.encode())
    except ConnectionError:
        pass
    head, _, body = rest_of(link).partition("\r\n\r\n")
    return " ".join([head[9:12], *body[:1000].split()])


def head(method, target, more=""):
    return f"{method} {target} HTTP/1.1\r\nhost: a.test\r\nconnection: close\r\n{more}\r\n"


def post(path, value, size=0):
    body = json.dumps(value).ljust(size)
    return exchange(head("POST", path, f"content-length: {len(body)}\r\n") + body)


def complete(text="say: Hi", size=0, **more):
    request = {"model": "scripted", "messages": [{"role": "user", "content": text}], **more}
    return post("/gateway/v1/chat/completions", request, size)
