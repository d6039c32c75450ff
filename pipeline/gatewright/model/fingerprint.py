"""What a result is keyed on, in named parts, so that a re-run can be explained."""

from typing import NamedTuple

from gatewright.model.canonical import sha256


class Fingerprint(NamedTuple):
    """Each part is a digest, or a short word, under the name that people see."""

    # Known before anything is read: the definition, the platform, arguments and variables.
    # Their digest finds the sets of paths that earlier runs of the task were seen to read.
    declared: dict[str, str]
    # The present state of one such set, of declared inputs, and of what the task needs.
    found: dict[str, str]

    @property
    def key(self) -> str:
        return _digest("", self.declared)

    @property
    def digest(self) -> str:
        return _digest(self.key, self.found)

    def diff(self, earlier: "Fingerprint") -> list[str]:
        """The names of the parts that differ."""
        now, before = self.declared | self.found, earlier.declared | earlier.found
        return [name for name in now | before if now.get(name) != before.get(name)]


def _digest(seed: str, parts: dict[str, str]) -> str:
    text = "\0".join([seed, *map("\0".join, sorted(parts.items()))])
    return sha256(text.encode(errors="surrogateescape"))
