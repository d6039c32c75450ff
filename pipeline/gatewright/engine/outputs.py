"""A task's declared outputs and its log, in the work tree: cleared, captured and restored."""

import os
import stat
import time
from contextlib import suppress

from gatewright.cache.results import Output, Result, Unusable
from gatewright.cache.store import Store
from gatewright.engine.checkout import Checkout
from gatewright.model.task import STATE, Task, file_name
from gatewright.workspace import globs
from gatewright.workspace.stamps import MISSING, look, stamp

_TYPESCRIPT = ("package.json", "tsconfig.json")
_BUILD_INFO = (
    "**/*.tsbuildinfo",
    "node_modules/.tmp/*.tsbuildinfo",
    "node_modules/.cache/*.tsbuildinfo",
)


def log_path(task: Task) -> str:
    return f"{STATE}/logs/{file_name(task.name)}.log"


def existing(root: str, task: Task) -> list[str]:
    """Files, links and empty folders."""
    paths = globs.expand(root, task.outputs, globs.only_git)
    others = set(task.outputs).difference(paths)
    if not any(globs.split(p)[1] or os.path.isdir(f"{root}/{p}") for p in others):
        return paths
    whole = [f"{p}/**" for p in task.outputs if p[0] != "!" and not p.endswith("**")]
    folders = globs.expand(root, [*whole, *task.outputs], globs.only_git, folders=True)
    return paths + [folder for folder in folders if not os.listdir(f"{root}/{folder}")]


def remove(checkout: Checkout, task: Task, paths: list[str]) -> list[str]:
    """Take away those that git does not track. Any that may be somebody's work is moved aside,
    not deleted, and gets a note."""
    root, made, notes = checkout.root, checkout.made.get(task.name, {}), []
    visible = (path for path in paths if not path.startswith(f"{STATE}/"))
    unknown = {path for path in visible if made.get(path) != checkout.files.state_of(path)}
    # An ignored file is a left-over, unless `outputs` is so wide that it takes in sources too.
    if unknown and not any(map(checkout.keeps, existing(root, task))):
        unknown -= checkout.ignored(unknown)
    for path in paths:
        full = f"{root}/{path}"
        if not os.access(folder := os.path.dirname(full), os.W_OK):  # a task made it read-only
            os.chmod(folder, os.stat(folder).st_mode | stat.S_IWUSR)
        if os.path.isdir(full) and not os.path.islink(full):
            os.rmdir(full)
        elif not path.startswith(f"{STATE}/") and checkout.keeps(path):
            continue
        elif path in unknown:
            notes.append(f"{path} is an output, so it was moved to {_displace(checkout, path)}")
        else:
            os.unlink(full)
        _remove_empty(root, task, os.path.dirname(path))
    return notes if len(notes) < 7 else [*notes[:5], f"so were {len(notes) - 5} more files"]


def _displace(checkout: Checkout, path: str) -> str:
    """Each run has a folder of its own, so that nothing moved earlier is overwritten."""
    import shutil

    when = time.strftime("%Y%m%d-%H%M%S", time.localtime(checkout.files.mtimes.opened / 1e9))
    target = f"{STATE}/displaced/{when}-{os.getpid()}/{path}"
    os.makedirs(os.path.dirname(f"{checkout.root}/{target}"), exist_ok=True)
    shutil.move(f"{checkout.root}/{path}", f"{checkout.root}/{target}")
    return target


def _remove_empty(root: str, task: Task, folder: str) -> None:
    """Up to, and without, the folder that a pattern starts in."""
    tops = [globs.split(pattern)[0] for pattern in task.outputs]
    with suppress(OSError):
        while any(folder.startswith(f"{top}/") for top in tops):
            os.rmdir(f"{root}/{folder}")
            folder = os.path.dirname(folder)


def clear(checkout: Checkout, task: Task) -> tuple[dict[str, tuple[int, str]], list[str]]:
    """Before it runs. Gives the stamp and state of each output that stays, and notes."""
    root, paths = checkout.root, existing(checkout.root, task)
    notes = remove(checkout, task, paths)
    # Left standing, a folder would pass for one that the task has made.
    for folder in set(task.outputs).difference(paths) if paths else ():
        with suppress(OSError):
            os.rmdir(f"{root}/{folder}")
    for path in (*left_notes(checkout, task), log_path(task)):
        with suppress(FileNotFoundError):
            os.unlink(f"{root}/{path}")
    for report in task.junit + task.coverage:  # not every tool makes its report's folder
        folder, rest = globs.split(report)
        os.makedirs(f"{root}/{folder if rest else os.path.dirname(folder)}", exist_ok=True)
    stamps = {path: was for path in paths if (was := stamp(look(f"{root}/{path}")))}
    return {path: (was, checkout.files.state_of(path)) for path, was in stamps.items()}, notes


def left_notes(checkout: Checkout, task: Task) -> list[str]:
    """Tools' notes that would spoil a run. `coverage combine` takes in the parts of earlier runs,
    and tsc does not write again what its build info says is there."""
    own = checkout.products.get(task.name, ())
    paths = [path for path in own if path.rpartition("/")[2].startswith(".coverage.")]
    folder = f"{checkout.root}/{task.dir}"
    builds = task.steps and task.declares
    if builds and any(os.access(f"{folder}/{name}", os.F_OK) for name in _TYPESCRIPT):
        places = [globs.rooted(glob, globs.escape(task.dir)) for glob in _BUILD_INFO]
        wanted = (glob.removesuffix("/**") for glob in task.outputs if glob[0] != "!")
        places += [globs.rooted("../*.tsbuildinfo", glob) for glob in wanted]
        others = [left for name, left in checkout.products.items() if name != task.name]
        found = globs.expand(checkout.root, places)
        paths += [path for path in found if path in own or not any(path in o for o in others)]
    return [path for path in paths if not checkout.keeps(path)]


def restore(
    checkout: Checkout, store: Store, task: Task, result: Result, dry: bool, fresh: bool = False
) -> tuple[list[str], list[str]]:
    """Make the outputs exactly the stored set. Gives the paths that this changed, and notes.
    A `fresh` result was made from the files that are here now.

    Raises OSError or Unusable, and then has written nothing that a run would not replace.
    """
    root, files, stored, log = checkout.root, checkout.files, result.outputs, log_path(task)
    extra = [p for p in existing(root, task) if p not in stored and p not in result.products]
    changed = [path for path, output in stored.items() if not _in_place(checkout, path, output)]
    if not (extra or changed):
        return [], []
    from gatewright.cache import outputs

    is_output = globs.matcher(task.outputs)
    declared = lambda path: path == log or is_output(path) or is_output(f"{path}/")  # noqa: E731
    replaced = [p for p in changed if p != log and look(f"{root}/{p}").st_mode & stat.S_IFREG]
    tracked = set(filter(checkout.keeps, replaced + extra))
    extra = [path for path in extra if path not in tracked]
    outputs.check(root, stored, changed, declared, extra)
    # These may be somebody's work, and a run would find them as they are.
    if tracked and not fresh:
        raise Unusable(f"{min(tracked)}, an output that git tracks, is not as it left it")
    if dry:
        for path in changed:
            folder, _, name = f"./{path}".rpartition("/")
            files.pretended.setdefault(folder, {})[name] = stored[path].state
        return changed, []
    drafts = {path: f"{root}/{STATE}/tmp/{os.urandom(8).hex()}" for path in changed}
    try:
        for path, draft in drafts.items():
            outputs.stage(store, stored[path], draft)
        notes = remove(checkout, task, extra + replaced)
        for path in changed:
            outputs.place(drafts[path], f"{root}/{path}")
            del drafts[path]
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                os.unlink(draft)
    return changed + extra, notes


def _in_place(checkout: Checkout, path: str, output: Output) -> bool:
    status = look(f"{checkout.root}/{path}")
    if status is MISSING or stat.S_ISDIR(output.mode):
        return stat.S_ISDIR(status.st_mode)
    same_mode = stat.S_ISLNK(output.mode) or status.st_mode & 0o777 == output.mode & 0o777
    return same_mode and checkout.files.state_of(path, status) == output.state
