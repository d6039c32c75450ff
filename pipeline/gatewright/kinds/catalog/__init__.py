"""Checks that each file is accounted for: by a row in a document, or by a companion file."""

from collections.abc import Iterator

from gatewright.kinds import arguments
from gatewright.kinds.catalog import companions, listing
from gatewright.kinds.context import Context, Settings
from gatewright.model.checks import Check
from gatewright.model.findings import Finding
from gatewright.workspace import git


def check(settings: Settings, context: Context) -> Iterator[Check]:
    arguments.parse(context)
    if not settings.keys() & {"listed_in", "companion"}:
        message = "this gate needs `listed_in` or `companion`"
        yield Finding("catalog/settings", message, context.where())
    files = list(inventory(settings, context))
    if not files:
        message = "`files` matches nothing"
        yield Finding("catalog/no-files", message, context.where("files"), "mend the globs")
    if "companion" in settings:
        yield from companions.check(settings, context, files)
    if "listed_in" in settings:
        yield from listing.check(settings, context, files)


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    files = [context.show(path) for path in context.files(settings["files"])]
    # What a build leaves behind is not the repository's to account for.
    yield from sorted(set(files) - git.ignored(context.root, files))
