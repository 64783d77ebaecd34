"""Answers the calls that give a socket an address.

The warden makes each socket and keeps a copy until it is connected or listens, so that it can do both
itself. A Unix socket reaches only the command's own folders. Without `network`, a TCP socket can be made,
as libraries do while they are imported, but it never gets an address.
"""

import _socket
import contextlib
import errno
import os
import struct
from binascii import crc32

from . import family
from .calls import Call, Later, Refused
from .files import FileCalls
from .kernel import failure, syscall
from .places import Zone

CALLS = ("socket", "bind", "listen", "connect")
TYPE_MASK = 0xF
CONNECTED_TYPES = (_socket.SOCK_STREAM, _socket.SOCK_SEQPACKET)
"""A Unix socket of another type can send to any address, without connecting."""

_INTERNET = (_socket.AF_INET, _socket.AF_INET6)
_LONGEST_ADDRESS, _LONGEST_PATH = 128, 107
_MANY = 64


class Sockets:
    def __init__(self, files: FileCalls, *, network: bool) -> None:
        self._files, self._network = files, network
        self._copies: dict[str, _socket.socket] = {}

    def answer(self, call: Call) -> Later | None:
        if call.name == "socket":
            self._make(call)
            return None
        key = os.readlink(call.link_to(call.integer(0)))
        if (copy := self._copies.get(key)) is None:
            if call.name != "listen":
                raise failure(errno.EISCONN if call.name == "connect" else errno.EINVAL)
            call.succeed()  # It listens already.
        elif copy.family != _socket.AF_UNIX and not self._network:
            _answer_offline(call)
        elif call.name == "listen":
            copy.listen(call.integer(1))
            del self._copies[key]
            call.succeed()
        elif call.name == "bind":
            self._forget_closed()
            self._bind(call, copy)
        else:
            return lambda: self._connect(call, key, copy)
        return None

    def _make(self, call: Call) -> None:
        domain, flags, protocol = (call.integer(index) for index in range(3))
        kind = flags & TYPE_MASK
        if domain == _socket.AF_UNIX:
            allowed = kind in CONNECTED_TYPES
        elif self._network:
            allowed = domain in _INTERNET or (domain, protocol) == (_socket.AF_NETLINK, _socket.NETLINK_ROUTE)
        else:
            is_tcp = kind == _socket.SOCK_STREAM and protocol in (0, _socket.IPPROTO_TCP)
            allowed = domain in _INTERNET and is_tcp
        if not allowed:
            raise Refused("open a socket for datagrams")
        if len(self._copies) >= _MANY:
            self._forget_closed()
        copy = _socket.socket(domain, flags, protocol)
        self._copies[os.readlink(f"/proc/self/fd/{copy.fileno()}")] = copy
        call.give(copy.fileno(), flags)

    def _bind(self, call: Call, copy: _socket.socket) -> None:
        address = _address(call)
        if copy.family == _socket.AF_UNIX:
            path = os.fsencode(self._path(call, address))
            if len(path) > _LONGEST_PATH:
                raise Refused("name a socket, in a scratch folder whose path is too long for that")
            address = _unix_address(path)
        syscall("bind", copy.fileno(), address, len(address))
        call.succeed()

    def _connect(self, call: Call, key: str, copy: _socket.socket) -> None:
        address = _address(call)
        with contextlib.ExitStack() as stack:
            if copy.family == _socket.AF_UNIX:
                held, zone = stack.enter_context(self._files.hold(self._path(call, address)))
                if zone is not Zone.WRITABLE:
                    raise failure(errno.ENOENT)
                address = _unix_address(os.fsencode(held))
            try:
                syscall("connect", copy.fileno(), address, len(address))
            except OSError as error:
                if error.errno == errno.EINPROGRESS:
                    self._copies.pop(key, None)
                raise
        # While a copy is open, the other end would not see the command close its socket.
        if copy.type in CONNECTED_TYPES:
            self._copies.pop(key, None)
        call.succeed()

    def _path(self, call: Call, address: bytes) -> str:
        """An abstract name would be shared with the host, so a file in the command's /tmp stands for it."""
        name = address[2:]
        if not name:
            raise Refused("have the kernel name a socket")
        path = os.fsdecode(name.partition(b"\0")[0]) or f"/tmp/@{crc32(name):x}"
        place = self._files.find(call, path)
        if place.zone is not Zone.WRITABLE:
            raise failure(errno.ENOENT)
        return place.path

    def _forget_closed(self) -> None:
        """A copy would keep its port taken."""
        still_open = set()
        for member in family.members():
            with contextlib.suppress(OSError):
                for name in os.listdir(f"/proc/{member}/fd"):
                    with contextlib.suppress(OSError):
                        still_open.add(os.readlink(f"/proc/{member}/fd/{name}"))
        for key in set(self._copies) - still_open:
            self._copies.pop(key, None)


def _answer_offline(call: Call) -> None:
    if call.name == "listen":
        raise Refused("listen on a TCP port")
    if call.name == "connect":
        raise failure(errno.ENETUNREACH)
    call.succeed()  # urllib3 binds a socket when it is imported, only to see whether there is IPv6.


def _address(call: Call) -> bytes:
    if not 0 <= call.integer(2) <= _LONGEST_ADDRESS:
        raise failure(errno.EINVAL)
    return call.read(1, call.integer(2))


def _unix_address(path: bytes) -> bytes:
    return struct.pack("H", _socket.AF_UNIX) + path + b"\0"
