"""Clients that stop halfway, for tests and the soak."""

import socket

HEAD = "{} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nPrefer: wait=60\r\n"


def beginnings(results_url, secret=""):
    """What each kind sends before it stalls."""
    post = HEAD.format("POST /v1/posterior", secret) + "Content-Type: application/json\r\n"
    return {
        "idle": "",
        "half a head": post,
        "half a body": post + 'Content-Length: 900000\r\n\r\n{"timelines": [',
        "reads nothing": HEAD.format(f"GET {results_url}", secret) + "\r\n",
    }


def stall(port, beginning):
    peer = socket.socket()
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    peer.settimeout(60)
    peer.connect(("127.0.0.1", port))
    peer.sendall(beginning.encode())
    return peer
