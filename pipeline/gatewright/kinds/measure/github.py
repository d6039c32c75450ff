"""As much of GitHub's REST API as an import needs."""

import ipaddress
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NoReturn
from urllib.parse import urlsplit

import requests

from gatewright import __version__
from gatewright.kinds.measure.log import timestamp
from gatewright.model.findings import Finding, Refusal

PUBLIC = "https://api.github.com"
CAP = 1000  # a filtered list of runs ends here, whatever its total_count says
TRIES = 6
MAX_WAIT = 3700  # the primary limit resets within the hour
_SECOND = timedelta(seconds=1)


class Unavailable(Refusal):
    """It does not exist, or this token may not see it."""


def api_url(given: str) -> str:
    """The API's root, from itself or from a server's address. GHES serves it under /api/v3."""
    try:
        parts = urlsplit(given if "://" in given else f"https://{given}")
    except ValueError:
        parts = urlsplit("")
    host, path = parts.hostname or "", parts.path.rstrip("/")
    if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc:
        message = "--api must be an address such as https://github.example.com, with no password"
        raise Refusal(Finding("import/address", message))
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host.removeprefix('api.')}"
    return (
        f"{parts.scheme}://{parts.netloc}{path or ('' if host.startswith('api.') else '/api/v3')}"
    )


def token_for(api: str, env: Mapping[str, str]) -> str:
    """As `gh` does, keep a token for github.com away from other servers."""
    host = urlsplit(api).hostname or ""
    ours = api in (PUBLIC, env.get("GITHUB_API_URL")) or host.endswith(".ghe.com")
    names = ["GH_TOKEN", "GITHUB_TOKEN"] if ours else []
    names = names if api == PUBLIC else ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", *names]
    token = next((env[name].strip() for name in names if env.get(name)), "")
    if not (token.isascii() and token.isprintable()):
        raise Refusal(Finding("import/token", "the token holds a character that no token has"))
    if token and api.startswith("http://") and not _is_loopback(host):
        message = "a token is never sent without encryption"
        raise Refusal(Finding("import/token", message, hint="use an https address"))
    return token


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Client:
    def __init__(self, api: str, repository: str, token: str, say: Callable[[str], None]) -> None:
        self.api, self.repository, self.say, self._token = api, repository, say, token
        self.session = requests.Session()
        self.session.headers["Accept"] = "application/vnd.github+json"
        self.session.headers["User-Agent"] = f"gatewright/{__version__}"
        self.session.auth = self._authorise  # which also keeps .netrc's passwords out of it

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update({"Authorization": f"Bearer {self._token}"} if self._token else {})
        return request

    def get(self, path: str, **query: str | int) -> Any:
        return next(self.pages(path, **query))

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        url, seen = f"{self.api}/repos/{self.repository}/{path}", set()
        while url:
            response = self._fetch(url, query)
            try:
                page = response.json()
            except (ValueError, RecursionError):
                self._refuse("answer", f"the answer for {path} is not JSON", "check --api")
            yield page
            seen.add(url if not query else "")
            url, query = response.links.get("next", {}).get("url", ""), {}
            if url and (url in seen or not url.startswith(f"{self.api}/")):
                self._refuse("answer", f"the next page of {path} repeats, or is on another server")

    def listing(self, path: str, key: str = "") -> Iterator[Any]:
        for page in self.pages(path, per_page=100):
            yield from page[key] if key else page

    def runs(
        self, workflow: str, since: datetime, until: datetime, **filters: str
    ) -> Iterator[Any]:
        """Newest first. A span of time with more runs than a list can hold is halved."""
        span = f"{timestamp(since)}..{timestamp(until)}"
        pages = self.pages(
            f"actions/workflows/{workflow}/runs", per_page=100, created=span, **filters
        )
        first = next(pages)
        if first["total_count"] < CAP:
            yield from (run for page in (first, *pages) for run in page["workflow_runs"])
        elif until - since < _SECOND:
            self._refuse(
                "too-many", f"{CAP} or more runs began at {timestamp(since)}", "use --branch"
            )
        else:
            middle = since + (until - since) // _SECOND // 2 * _SECOND
            yield from self.runs(workflow, middle + _SECOND, until, **filters)
            yield from self.runs(workflow, since, middle, **filters)

    def _fetch(self, url: str, query: Mapping[str, str | int]) -> requests.Response:
        for attempt in range(TRIES):
            try:
                response = self.session.get(url, params=query, timeout=60)
            except requests.RequestException as error:
                trouble, wait = f"cannot reach {self.api} ({type(error).__name__})", 2.0**attempt
                if attempt >= 2:
                    break
            else:
                if response.ok:
                    return response
                trouble = f"GitHub answered {response.status_code} for {urlsplit(url).path}"
                with suppress(ValueError, KeyError, TypeError):
                    trouble += f": {response.json()['message']}"
                wait = self._wait(response, attempt, trouble)
            if attempt < TRIES - 1:
                self.say(f"{self._masked(trouble)}; trying again in {wait:.0f} s")
                time.sleep(wait)
        hint = "run it again later: it goes on from where it stopped"
        raise Refusal(Finding("import/gave-up", self._masked(trouble), hint=hint))

    def _wait(self, response: requests.Response, attempt: int, trouble: str) -> float:
        """Seconds until it is worth asking again. Refuses if it never will be."""
        code, headers = response.status_code, response.headers
        after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
        if code >= 500:
            return float(2**attempt)
        if code in (403, 429):
            if after.isdecimal():
                return min(float(after), MAX_WAIT)
            if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
                return min(max(float(reset) - time.time(), 0) + 1, MAX_WAIT)
            if code == 429 or "rate limit" in trouble.lower():
                return float(60 << attempt)
        hint = "check --repo, --workflow and the token: GH_TOKEN, or on GHES, GH_ENTERPRISE_TOKEN"
        raise Unavailable(Finding("import/refused", self._masked(trouble), hint=hint))

    def _masked(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text

    def _refuse(self, what: str, message: str, hint: str = "") -> NoReturn:
        raise Refusal(Finding(f"import/{what}", self._masked(message), hint=hint))
