"""The variables that keep a checkout's tools out of the user's own tree."""

import json
import os
from contextlib import suppress
from pathlib import Path

from gatewright.kinds.context import Context
from gatewright.kinds.measure.provenance import declared_env

# Inherited, these would have every variant build into one folder of the user's.
_SHARED = (
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"),
    *("UV_PROJECT_ENVIRONMENT", "PYTHONPYCACHEPREFIX"),
)
# An editable install is an entry of sys.path, or one in the MAPPING of a setuptools finder.
_ASK_PYTHON = """
import json, os, sys
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
mapped = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
print(json.dumps(sys.path[1:] + [os.path.dirname(path) for path in mapped]))
"""


def import_folders(context: Context, empty: Path) -> list[Path]:
    """The folders of the work tree that its Python imports from, wherever it is started."""
    for name in ("python", "python3"):
        with suppress(ValueError):
            found = json.loads(context.run([name, "-c", _ASK_PYTHON], empty, timeout=60).stdout)
            root, real = context.root.resolve(), (Path(entry).resolve() for entry in found)
            return [path.relative_to(root) for path in real if path.is_relative_to(root)]
    return []


def environment(context: Context, checkout: Path, imports: list[Path]) -> dict[str, str]:
    """Left alone, an editable install would have every commit run the work tree's code."""
    declared = declared_env(context)
    env = {n: value for n, value in context.env.items() if n in declared or n not in _SHARED}
    if moved := [str(checkout / path) for path in imports if (checkout / path).is_dir()]:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [*moved, env.get("PYTHONPATH")]))
    return env
