"""A repository with its manifest, as the `gatewright` command's subcommands meet it."""

import os

from gatewright import kinds
from gatewright.manifest.load import Manifest, load
from gatewright.model.task import MANIFEST


def find_root() -> str:
    """The nearest folder with a manifest, from here upwards; else this one."""
    folder = here = os.getcwd()
    while not os.path.exists(f"{folder}/{MANIFEST}"):
        if folder == "/":
            return here
        folder = os.path.dirname(folder)
    return folder


def open_manifest(root: str) -> Manifest:
    """Raises Refusal."""
    return load(root, kinds)
