"""Whether a task talks to anything but its own processes."""

import os
import struct
from contextlib import suppress

_UNIX, _INET, _INET6 = 1, 2, 10
_LISTENING = "0A"
# glibc asks these for users and host names. They answer as /etc would.
_NAME_SERVICES = ("/nscd/", "/systemd/userdb/", "/sss/pipes/", "/dev/log", "/systemd/journal/")


class Sockets:
    def __init__(self) -> None:
        self.inodes: set[str] = set()
        self.names: set[str] = set()
        self.ports: set[int] = set()
        self.stranger = ""

    def serve(self, thread: int, descriptor: int, unix_name: str = "") -> None:
        self.inodes.add(os.readlink(f"/proc/{thread}/fd/{descriptor}")[len("socket:[") : -1])
        self.names.add(unix_name)

    def reach_unix(self, name: str) -> None:
        if name in self.names or any(service in name for service in _NAME_SERVICES):
            return
        if name[0] == "@" or os.path.exists(name):
            self.stranger = self.stranger or f"the socket {name}"

    def reach(self, thread: int, address: bytes) -> None:
        import ipaddress

        family, port = struct.unpack_from("=H", address)[0], int.from_bytes(address[2:4])
        if family not in (_INET, _INET6) or not port or self.stranger:
            return
        host = ipaddress.ip_address(address[4:8] if family == _INET else address[8:24])
        host = getattr(host, "ipv4_mapped", None) or host
        if not (host.is_loopback or host.is_unspecified):
            self.stranger = f"the network ({host} port {port})"
        elif port not in self.ports:
            # Nobody listening is no conversation: a test may be waiting for its own server.
            listeners = _listeners(thread, port)
            if listeners & self.inodes:
                self.ports.add(port)
            elif listeners:
                self.stranger = f"a server that it did not start (port {port})"


def unix_name(address: bytes) -> str | None:
    """A Unix socket's path, or its abstract name after an @."""
    if len(address) < 3 or struct.unpack_from("=H", address)[0] != _UNIX:
        return None
    name = address[2:].partition(b"\0")[0] or b"@" + address[3:].rstrip(b"\0")
    return os.fsdecode(name)


def _listeners(thread: int, port: int) -> set[str]:
    found, suffix = set(), f":{port:04X}"
    for table in ("tcp", "tcp6", "udp", "udp6"):
        with suppress(FileNotFoundError), open(f"/proc/{thread}/net/{table}") as rows:
            for row in map(str.split, rows):
                if row[1].endswith(suffix) and (row[3] == _LISTENING or table[0] == "u"):
                    found.add(row[9])
    return found
