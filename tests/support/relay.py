"""A stretch of network between two ports of this machine, which a test can break."""

import socket
import threading
from contextlib import suppress


class Relay:
    """What is not let through is dropped in silence, as in a partition."""

    def __init__(self, to_port: int):
        self._to = ("127.0.0.1", to_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.passes = {"requests": True, "replies": True}
        self.carried = {"requests": 0, "replies": 0}
        self._ends = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, *directions: str) -> None:
        self.passes |= dict.fromkeys(directions or self.passes, False)

    def mend(self) -> None:
        """Connections that have lost bytes are reset."""
        for end in list(self._ends):
            _hang_up(end)
        self.passes = dict.fromkeys(self.passes, True)

    def close(self) -> None:
        _hang_up(self._listener)
        self._listener.close()
        self.mend()

    def _accept(self) -> None:
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near) -> None:
        with near, suppress(OSError), socket.create_connection(self._to) as far:
            self._ends.add(near)
            threading.Thread(target=self._carry, args=(far, near, "replies"), daemon=True).start()
            self._carry(near, far, "requests")
        self._ends.discard(near)

    def _carry(self, source, sink, direction: str) -> None:
        whole = True
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if whole := whole and self.passes[direction]:
                    self.carried[direction] += len(data)
                    sink.sendall(data)
        _hang_up(sink)


def _hang_up(end) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
