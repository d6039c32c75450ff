"""A server that speaks Bazel's HTTP cache protocol: GET, HEAD and PUT under /ac/ and /cas/.

No message here quotes the address or a library's error, because either may hold credentials.
"""

import base64
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, BinaryIO
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from gatewright import __version__
from gatewright.model.units import show_size

CONNECTIONS = 16  # each way
_CHUNK = 1 << 16
_TIMEOUT = 60  # for a transfer that nobody waits for; the courier has far less patience
_ADVICE = {
    401: "check GATEWRIGHT_REMOTE_TOKEN",
    403: "check GATEWRIGHT_REMOTE_TOKEN",
    413: "raise its limit on the size of a request",
}


class Fault(Exception):
    """Ends a sentence that starts "the shared cache". It concerns one entry."""


class Unwritable(Fault):
    """Further uploads are pointless."""


class Down(Fault):
    """Further requests are pointless."""


class Server:
    def __init__(self, address: str, token: str, moved: Callable[[int], None]) -> None:
        """`moved` is told of each chunk's size, and 0 for each answer. Raises Down."""
        self.moved = moved
        self.headers = {"User-Agent": f"gatewright/{__version__}", "Accept-Encoding": "identity"}
        try:
            url = urlsplit(address)
            # With a bare / ? or # in the password, the user's name would be taken for the host.
            stray = "@" in url.path or url.query or url.fragment
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or stray:
                raise ValueError
            self.host = url.netloc.rpartition("@")[2]
            self.base = f"{url.scheme}://{self.host}{url.path.rstrip('/')}"
            self.base = str(requests.Request("GET", self.base).prepare().url).rstrip("/")
        except ValueError:
            form = "http(s)://[USER:PASSWORD@]HOST[:PORT][/PATH], percent-encoded"
            raise Down(f"was not used: GATEWRIGHT_REMOTE must be {form}") from None
        if not (token.isascii() and token.isprintable()):
            raise Down("was not used: GATEWRIGHT_REMOTE_TOKEN must be one line of ASCII")
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        elif url.username is not None:
            pair = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            self.headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        # An adapter without a session follows no redirect, keeps no cookie and reads no .netrc.
        once_more = urllib3.Retry(
            total=1,
            status_forcelist=(429, 502, 503, 504),
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        self.adapter = HTTPAdapter(pool_maxsize=2 * CONNECTIONS, max_retries=once_more)
        self.settings: Mapping[str, Any] = requests.Session().merge_environment_settings(
            self.base, {}, True, None, None
        )

    @contextmanager
    def get(self, path: str, limit: int) -> Iterator[Iterator[bytes] | None]:
        """The body in chunks, or None if there is none."""

        def chunks(response: requests.Response) -> Iterator[bytes]:
            size = 0
            try:
                for chunk in response.iter_content(_CHUNK):
                    if (size := size + len(chunk)) > limit:
                        raise Fault("sent more than it should have")
                    self.moved(len(chunk))
                    yield chunk
            except requests.RequestException:
                raise Fault("broke off a download") from None

        with self._request("GET", path) as response:
            yield chunks(response) if _found(response) else None

    def read(self, path: str, limit: int) -> bytes | None:
        with self.get(path, limit) as chunks:
            return None if chunks is None else b"".join(chunks)

    def has(self, digest: str, size: int) -> bool:
        """Some servers keep what they got of a broken upload, so the size must be right too."""
        with self._request("HEAD", f"cas/{digest}") as response:
            length = response.headers.get("Content-Length", str(size))
            return response.status_code == HTTPStatus.OK and length == str(size)

    def put(self, path: str, body: BinaryIO, size: int) -> None:
        status = self._status("PUT", path, _Upload(body, size, self.moved))
        if status == HTTPStatus.CONFLICT:  # a WebDAV server wants the folder made first
            self._status("MKCOL", path.partition("/")[0])
            status = self._status("PUT", path, _Upload(body, size, self.moved))
        if status in (HTTPStatus.BAD_REQUEST, 413):
            raise Fault(f"refused an upload of {show_size(size)} with {_words(status)}")
        if status // 100 != 2:
            raise Unwritable(f"refused an upload with {_words(status)}")

    def _status(self, method: str, path: str, body: "_Upload | None" = None) -> int:
        with self._request(method, path, body) as response:
            return response.status_code

    @contextmanager
    def _request(
        self, method: str, path: str, body: "_Upload | None" = None
    ) -> Iterator[requests.Response]:
        request = requests.PreparedRequest()
        request.method, request.url = method, f"{self.base}/{path}"
        request.prepare_headers(self.headers)
        request.prepare_body(body, None)
        try:
            response = self.adapter.send(request, timeout=_TIMEOUT, **self.settings)
        except requests.exceptions.SSLError:
            raise Down("failed the TLS handshake; REQUESTS_CA_BUNDLE names a private CA") from None
        except (OSError, ValueError, urllib3.exceptions.HTTPError):
            raise (Unwritable if body else Down)("could not be reached") from None
        self.moved(0)
        try:
            yield response
        finally:
            # A connection can serve again only once its answer has been read to the end.
            left = response.raw.length_remaining
            if left is not None and left < _CHUNK:
                response.raw.drain_conn()
            response.close()


class _Upload(io.RawIOBase):
    """A body of known length, because bazel-remote refuses a chunked one."""

    def __init__(self, file: BinaryIO, size: int, moved: Callable[[int], None]) -> None:
        self.file, self.len, self.moved = file, size, moved
        file.seek(0)

    def read(self, size: int = -1) -> bytes:
        chunk = self.file.read(max(size, 4 * _CHUNK))
        if chunk:
            self.moved(len(chunk))
        return chunk

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)


def _found(response: requests.Response) -> bool:
    if response.status_code not in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):
        raise Down(f"answered {_words(response.status_code)}")
    return response.status_code == HTTPStatus.OK


def _words(status: int) -> str:
    advice = "give the address that it redirects to" if status // 100 == 3 else _ADVICE.get(status)
    return f"HTTP {status}" + (f" ({advice})" if advice else "")
