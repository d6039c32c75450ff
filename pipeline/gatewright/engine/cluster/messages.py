"""What the caller and an agent say to each other."""

from collections.abc import Mapping
from typing import NamedTuple

from gatewright.cache.results import Output
from gatewright.engine.flags import Flags
from gatewright.engine.plan import Plan
from gatewright.manifest.load import Manifest
from gatewright.model.outcome import Outcome

Blobs = dict[str, int]  # sizes by digest


class History(NamedTuple):
    """git's state, without its objects. Its configuration may hold credentials, and stays."""

    object_format: str
    refs: dict[str, str]  # HEAD too; each an object's id, or the name of another ref
    staged: bytes  # as `git ls-files --stage -z` prints it
    files: dict[str, bytes]  # of those in git's folder that say what it knows and ignores


class Tree(NamedTuple):
    """The whole repository, of which the project may be one folder."""

    prefix: str
    files: dict[str, Output]
    history: History | None


class Run(NamedTuple):
    manifest: Manifest
    plan: Plan
    flags: Flags
    variables: dict[str, str]
    forgotten: list[str]


class Delivery(NamedTuple):
    """A task that has ended, and what it left."""

    outcome: Outcome
    outputs: dict[str, Output]
    undeclared: str = ""  # one of the files that it wrote which are not outputs
    edits: Mapping[str, Output | None] = {}  # those of them that git does not ignore; None: removed


class Answer(NamedTuple):
    """To a request for a task's result. One of the first three is given."""

    lacking: Blobs | None = None  # send these, and ask again
    reason: str = ""  # why it would have to run
    delivery: Delivery | None = None
    small: tuple[tuple[str, int, bytes], ...] = ()  # pieces that save a round trip
