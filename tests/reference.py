"""Writes docs/reference/ from contracts/ and the command line's parsers.

Run `python tests/reference.py` after changing either.
"""

import argparse
import json
import shutil
from importlib import import_module
from pathlib import Path

from gatewright import cli
from gatewright.model import contracts

FOLDER = Path(__file__).resolve().parent.parent / "docs/reference"
SECTIONS = {".": "The manifest", "kinds": "Kinds", "ledgers": "Ledgers", "records": "Records"}
TYPES = {
    "object": "mapping",
    "array": "list",
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "boolean",
    "null": "empty",
}
BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}


def code(value):
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def either(words):
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def table(columns, rows):
    """Without the columns that would be empty."""
    used = [n for n in range(len(columns)) if any(row[n] for row in rows)]
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(line[n].replace("|", "\\|") for n in used) + " |" for line in lines
    )


def page(title, *paragraphs):
    mark = "<!-- Written by `python tests/reference.py`. -->"
    return "\n\n".join(filter(None, [mark, f"# {title}", *paragraphs])) + "\n"


def shape(schema):
    """What a value may be, in words."""
    if "x-expect" in schema:
        return schema["x-expect"]
    if "enum" in schema or "const" in schema:
        return either([code(value) for value in schema.get("enum", [schema.get("const")])])
    types = schema.get("type", [])
    words = []
    for name in [types] if isinstance(types, str) else types:
        word = TYPES[name]
        inner = schema.get({"array": "items", "object": "additionalProperties"}.get(name))
        if name in ("integer", "number"):
            word += "".join(f" {say} {schema[key]}" for key, say in BOUNDS.items() if key in schema)
        elif isinstance(inner, dict) and "properties" not in inner and shape(inner) not in words:
            word += f" ({'each' if name == 'array' else 'values'}: {shape(inner)})"
        words.append(word)
    return either(words) or "any"


def members(schema, path):
    """Each mapping with named keys that a value can be or hold, and its path."""
    if "properties" in schema:
        yield schema, path
    for key, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from members(schema[key], path + step)


def key_rows(schema, path, listed):
    """A row for each key at any depth. Keys that several places share are listed once."""
    for holder, place in members(schema, path):
        if listed.setdefault(json.dumps(holder["properties"]), place) != place:
            continue
        for name, value in holder["properties"].items():
            key = f"{place}.{name}".lstrip(".")
            default = code(value["default"]) if value.get("default") not in (None, [], {}) else ""
            default = code(value["x-default"]) if "x-default" in value else default
            default = "required" if name in holder.get("required", ()) else default
            same = {listed.get(json.dumps(m["properties"])) for m, _ in members(value, key)}
            meaning = [value.get("description", "")]
            meaning += [f"It has the keys of `{other}`." for other in sorted(same - {None})]
            yield [code(key), shape(value), default, " ".join(meaning).strip()]
            yield from key_rows(value, key, listed)


def contract_page(name):
    schema = contracts.contract(name)
    section = name.partition("/")[0]
    about = [schema["description"]]
    if name == "manifest":
        about.append("Each task takes the [task keys](task.md).")
    if section == "kinds":
        about.append(
            f"[Its guide](../../{name}.md) has examples. It also takes the [task keys](../task.md)."
        )
    for key, verb in (("x-task", "It defaults to"), ("x-task-fixed", "It always has")):
        if pairs := [code(f"{k}: {code(v)[1:-1]}") for k, v in schema.get(key, {}).items()]:
            about.append(f"{verb} {', '.join(pairs)}.")
    rows = list(key_rows(schema, "", {}))
    source = f"[contracts/{name}.json]({'../' * (name.count('/') + 2)}contracts/{name}.json)"
    keys = table(["Key", "Value", "Default", "Meaning"], rows)
    return page(schema["title"], "\n".join(about), keys, f"The schema is {source}.")


def command_sections(command, parser):
    """Read from the parser, because argparse words its help differently in each Python."""
    usage, rows, nested = [command], [], {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            nested = action.choices
        elif action.dest != "help":
            choices = "|".join(action.choices or ())
            value = (action.metavar or choices or action.dest.upper()) if action.nargs != 0 else ""
            value += "..." if action.nargs in ("*", "+", argparse.REMAINDER) else ""
            word = " ".join(filter(None, [*action.option_strings[-1:], value]))
            needed = action.required if action.option_strings else action.nargs in (None, "+")
            usage += [word] if needed else [] if action.option_strings else [f"[{word}]"]
            rows.append([code(word), (action.help or "") % vars(action)])
    if not nested:
        flags = any(a.option_strings and not a.required for a in parser._actions[1:])
        yield f"## {command}"
        yield f"{parser.description[0].upper()}{parser.description[1:]}."
        yield f"```text\n{' '.join(usage + ['[OPTIONS]'] * flags)}\n```"
        yield table(["Argument", "Meaning"], rows) if rows else ""
    for name, subparser in nested.items():
        yield from command_sections(f"{command} {name}", subparser)


def commands_page():
    sections = []
    for name, purpose in cli.COMMANDS.items():
        parser = argparse.ArgumentParser(description=purpose)
        import_module(f"gatewright.cli.{name.replace('import', 'import_runs')}").configure(parser)
        sections += command_sections(f"gatewright {name}", parser)
    return page("The gatewright command", "`doit` runs tasks; these do the rest.", *sections)


def pages():
    """The text of each page, by its path in the folder."""
    found = {"commands.md": commands_page()}
    index = [
        "In a key, `*` stands for a name of your own, and `[]` for each entry of a list.\n"
        "[The gatewright command](commands.md) has a page too."
    ]
    for section, heading in SECTIONS.items():
        paths = sorted((contracts.FOLDER / section).glob("*.json"))
        names = [str(Path(section, path.stem)) for path in paths if path.stem != "common"]
        found |= {f"{name}.md": contract_page(name) for name in names}
        schemas = {name: contracts.contract(name) for name in names}
        rows = [[f"[{s['title']}]({name}.md)", s["description"]] for name, s in schemas.items()]
        index += [f"## {heading}", table(["Page", "About"], rows)]
    return found | {"README.md": page("Reference", *index)}


if __name__ == "__main__":
    written = pages()
    shutil.rmtree(FOLDER, ignore_errors=True)
    for path, text in written.items():
        (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / path).write_text(text)
