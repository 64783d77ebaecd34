"""Asks the kernel about the other end of a TCP connection within this machine."""

import socket
import struct
import sys
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

Address = tuple[str, int]

# From linux/netlink.h, linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ALL_STATES = 0xFFFFFFFF
_NO_COOKIE = b"\xff" * 8
_LISTEN = 10
_HEADER = struct.Struct("=IHHII")
_REQUEST = struct.Struct("=BBxxI")
_ENDS = struct.Struct("!HH16s16s4x8s")
_ANSWER = struct.Struct("=xB2x48x12xII")
"""The state, the uid and the inode."""


@dataclass(frozen=True, slots=True)
class Peer:
    uid: int
    inode: int


def find_peer(client: Address, server: Address) -> Peer | None:
    """None if no process holds the client's socket any more. The kernel gives such a socket uid 0."""
    try:
        peer = ask_sock_diag(client, server)
    except OSError:
        peer = None
    # Some kernels lack sock_diag for TCP, and answer as they do for a socket that is gone.
    peer = peer or read_tables(client, server)
    return peer if peer and peer.inode else None


def ask_sock_diag(client: Address, server: Address) -> Peer | None:
    """One lookup in a hash table. For IPv4 it also finds an IPv6 socket with a mapped address."""
    source, target = _unmapped(client[0]), _unmapped(server[0])
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ALL_STATES)
    request += _ENDS.pack(client[1], server[1], source.packed, target.packed, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.connect((0, 0))  # Or another process could answer.
        kernel.send(header + request)
        answer = kernel.recv(8192, socket.MSG_DONTWAIT)
    if _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, uid, inode = _ANSWER.unpack_from(answer, _HEADER.size)
    # Where the connection is gone, the kernel answers with whatever listens on the client's port.
    return None if state == _LISTEN else Peer(uid, inode)


def read_tables(client: Address, server: Address) -> Peer | None:
    """The same from /proc, which takes milliseconds because it lists every socket."""
    for table in filter(Path.exists, (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))):
        ends = [_as_listed(*end, six=table.name == "tcp6") for end in (client, server)]
        for fields in map(str.split, table.read_text().splitlines()):
            if fields[1:3] == ends:
                return Peer(int(fields[7]), int(fields[9]))
    return None


def _unmapped(host: str) -> IPv4Address | IPv6Address:
    address = ip_address(host)
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def _as_listed(host: str, port: int, *, six: bool) -> str:
    address = _unmapped(host)
    packed = (IPv6Address(f"::ffff:{address}") if six and address.version == 4 else address).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
