"""For the `hostile` gate: `read.py READER FILE` exits with 0, or with 3 and the findings."""

import os
import shutil
import sys
from pathlib import Path

from gatewright.model.findings import Refusal


def manifest(file):
    from gatewright import kinds
    from gatewright.manifest.load import load

    root = Path(os.environ["SCRATCH"])
    (root / "manifests").mkdir(exist_ok=True)
    (root / "README.md").touch()
    shutil.copy(file, root / "manifests/pipeline.yaml")
    load(str(root), kinds)


def junit(file):
    from gatewright.readers import junit

    junit.read(file, file.name)


def coverage(file):
    from gatewright.readers import coverage

    coverage.parse(file.read_bytes(), file.name)


def samples(file):
    from gatewright.cli import main

    sys.exit(main(["compare", str(file)]))


if __name__ == "__main__":
    readers = {reader.__name__: reader for reader in (manifest, junit, coverage, samples)}
    try:
        readers[sys.argv[1]](Path(sys.argv[2]))
    except Refusal as refusal:
        print(refusal)
        sys.exit(3)
