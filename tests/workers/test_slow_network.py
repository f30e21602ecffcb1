import socket
import threading
import time
from contextlib import suppress

from workers.stores.redis_client import TIMEOUT_SECONDS, connect

READ_BYTES, READ_SECONDS = 2**18, 0.02


def relay(source, target, pause):
    with suppress(OSError):
        while piece := source.recv(READ_BYTES):
            target.sendall(piece)
            time.sleep(pause * len(piece) / READ_BYTES)


def test_a_value_that_takes_longer_than_the_timeout_to_send_is_stored(redis_server):
    def slow_link():
        with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", redis_server.port)) as far:
            threading.Thread(target=relay, args=(far, near, 0), daemon=True).start()
            relay(near, far, READ_SECONDS)

    value = bytes(int(1.5 * TIMEOUT_SECONDS / READ_SECONDS) * READ_BYTES)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, READ_BYTES)
        threading.Thread(target=slow_link, daemon=True).start()
        with connect(f"redis://127.0.0.1:{listener.getsockname()[1]}/0") as client:
            client.set("large", value)
    assert redis_server.client.getdel("large") == value
