"""The variables that a task is given. No tracer sees reads of them, so each one that could change
a result is keyed on, and the rest are withheld."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gatewright.model.task import Task

# These say where things are and how to reach them, not what the answer is.
PLUMBING = (
    "HOME USER LOGNAME SHELL TERM TMPDIR TMP TEMP XDG_* SSH_AUTH_SOCK DISPLAY "
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS "
    "GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO GATEWRIGHT_CACHE_DIR"
)
TOOLCHAIN = (
    "PATH CI LANG LANGUAGE LC_* TZ SOURCE_DATE_EPOCH "
    "PYTHON* VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PIP_* UV_* PYTEST_ADDOPTS PYO3_* "
    "CARGO CARGO_* RUST* NODE_* NPM_CONFIG_* npm_config_* NVM_DIR COREPACK_* "
    "CC CXX AR LD CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH PKG_CONFIG_PATH "
    "LD_LIBRARY_PATH DYLD_LIBRARY_PATH SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET "
    "JAVA_HOME GOROOT GOPATH GOFLAGS"
)
# A toolchain's credentials, such as CARGO_REGISTRY_TOKEN, pass only when a task asks for them.
_CREDENTIAL_WORDS = ("TOKEN", "PASSWORD", "SECRET", "AUTH")
# The shell sets these itself.
_SHELLS_OWN = ("PWD", "OLDPWD", "SHLVL", "_")
_NAMED = re.compile(r"\$\{?#?([A-Za-z_]\w*)")


class Environment(NamedTuple):
    passed: dict[str, str]  # without the task's own `env`
    keyed: tuple[str, ...]


def select(names: Iterable[str], patterns: Iterable[str]) -> set[str]:
    """The names that match, where a pattern may end in `*`."""
    exact = set(patterns)
    starts = tuple(pattern[:-1] for pattern in exact if pattern.endswith("*"))
    return {name for name in names if name in exact or name.startswith(starts)}


def named_by(task: Task) -> tuple[str, ...]:
    """Variables that a task's commands, or a gate's settings, mention."""
    if not task.kind:
        names = [name for step in task.steps if "$" in step for name in _NAMED.findall(step)]
        # Others do without, or a test's own repository would write to the index of the commit.
        staged = any(" --cached" in step or "-staged" in step for step in task.steps)
        return (*names, "GIT_INDEX_FILE") if staged else tuple(names)
    texts = list(_texts(task.settings))
    return (*(name for text in texts for name in _NAMED.findall(text)), *filter(str.isupper, texts))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def build(
    outer: Mapping[str, str], named: Iterable[str], pass_env: Iterable[str], secrets: Iterable[str]
) -> Environment:
    plumbing = select(outer, PLUMBING.split())
    tools = select(outer, TOOLCHAIN.split())
    tools = {name for name in tools if not any(word in name.upper() for word in _CREDENTIAL_WORDS)}
    mentioned = (outer.keys() & named) - set(_SHELLS_OWN)
    ours = select(outer, ["GATEWRIGHT_REMOTE*"])  # with these, a task could forge any result
    hidden = select(outer, secrets) - ours
    keyed = ((tools - plumbing) | mentioned | select(outer, pass_env)) - hidden - ours
    return Environment({n: outer[n] for n in plumbing | keyed | hidden}, tuple(sorted(keyed)))
