"""`gatewright run`: doit finds its configuration only in the folder where it starts."""

import argparse
import os
import sys
from typing import NoReturn

from gatewright.engine.project import find_root
from gatewright.manifest import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="tasks and flags, as for doit")


def run(options: argparse.Namespace) -> NoReturn:
    root = find_root()
    load.read(root)  # refuses where there is none, and doit would start a database
    os.chdir(root)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "doit", "run", *options.words])
