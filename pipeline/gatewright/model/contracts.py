"""The JSON Schemas in contracts/: the one source for validation, defaults and the reference."""

import copy
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatewright.model.findings import Finding, did_you_mean

if TYPE_CHECKING:
    from gatewright.model.document import Document, Keys

Schema = dict[str, Any]

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the contracts inside the package; an editable install reads the checkout's.
FOLDER = next(p for p in (_PACKAGE / "contracts", _PACKAGE.parents[1] / "contracts") if p.is_dir())

_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "empty",
}


@cache
def contract(name: str) -> Schema:
    """The schema `contracts/NAME.json`, such as "kinds/surface", with every $ref written out."""
    schema = _read(name)
    result: Schema = _inline(schema, schema)
    return result


@cache
def _read(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def _inline(node: Any, root: Schema) -> Any:
    if isinstance(node, list):
        return [_inline(item, root) for item in node]
    if not isinstance(node, dict):
        return node
    own = {key: _inline(value, root) for key, value in node.items() if key not in ("$ref", "$defs")}
    if "$ref" not in node:
        return own
    file, _, name = node["$ref"].partition("#/$defs/")
    home = _read(Path(file).stem) if file else root
    return _inline(home["$defs"][name], home) | own


def with_defaults(schema: Any, value: Any) -> Any:
    """A copy of a valid value with the schema's defaults filled in, at every depth."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [with_defaults(schema.get("items"), item) for item in value]
    if not isinstance(value, dict):
        return value
    known = schema.get("properties", {})
    absent = {k: s for k, s in known.items() if k not in value and isinstance(s, dict)}
    value = value | {k: copy.deepcopy(s["default"]) for k, s in absent.items() if "default" in s}
    other = schema.get("additionalProperties")
    return {key: with_defaults(known.get(key, other), item) for key, item in value.items()}


def violations(schema: Schema, document: "Document", at: "Keys" = ()) -> list[Finding]:
    """Every way in which the part of `document` under `at` breaks `schema`."""
    import jsonschema

    value = document.data
    for key in at:
        value = value[key]
    errors = jsonschema.Draft202012Validator(schema).iter_errors(value)
    found = (f for error in errors for f in _explain(error, document, (*at, *error.path)))
    return list(dict.fromkeys(found))


def _explain(error: Any, document: "Document", keys: "Keys") -> Iterator[Finding]:
    schema, value = error.schema, error.instance
    name = next((f"'{key}'" for key in reversed(keys) if isinstance(key, str)), "the file")
    name = f"an entry of {name}" if keys and isinstance(keys[-1], int) else name
    if error.validator == "additionalProperties":
        known = list(schema.get("properties", ()))
        for key in (key for key in value if key not in known):
            hint = did_you_mean(key, known) or f"the keys here are {', '.join(sorted(known))}"
            yield document.finding((*keys, key), "schema/unknown-key", f"unknown key '{key}'", hint)
    elif error.validator == "required":
        for key in (key for key in error.validator_value if key not in value):
            about = schema.get("properties", {}).get(key, {}).get("description")
            hint = f"{key}: {about}" if about else ""
            yield document.finding(keys, "schema/missing-key", f"{name} needs '{key}'", hint)
    elif "propertyNames" in error.schema_path:
        message = f"the name '{value}' must be {_expected(error)}"
        yield document.finding((*keys, value), "schema/bad-name", message)
    else:
        shown = _shown(value, document.spellings.get(keys))
        message = f"{name} must be {_expected(error)}, not {shown}"
        yield document.finding(keys, "schema/bad-value", message, _hint(error), at_value=True)


def _expected(error: Any) -> str:
    """A schema words its own rule with `x-expect`, where a pattern would mean nothing."""
    rule, limit = error.validator, error.validator_value
    if "x-expect" in error.schema:
        return str(error.schema["x-expect"])
    if rule == "type":
        return " or ".join(_TYPES[t] for t in ([limit] if isinstance(limit, str) else limit))
    if rule in ("enum", "const"):
        return " or ".join(map(str, limit if rule == "enum" else [limit]))
    if rule in ("minLength", "minItems", "minProperties") and limit == 1:
        return "filled in"
    wording = {
        "minimum": "at least {}",
        "maximum": "at most {}",
        "exclusiveMinimum": "above {}",
        "exclusiveMaximum": "below {}",
        "minItems": "a list of at least {}",
        "maxItems": "a list of at most {}",
        "minProperties": "a mapping of at least {}",
        "maxProperties": "a mapping of at most {}",
        "uniqueItems": "a list without repeats",
        "pattern": "text that matches {}",
    }
    return wording.get(rule, f"valid against the rule '{rule}'").format(limit)


def _shown(value: Any, spelling: str | None) -> str:
    if value in (None, "", [], {}):
        return "empty"
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return f"'{value[:60]}'" if isinstance(value, str) else spelling or json.dumps(value)


def _hint(error: Any) -> str:
    value, limit = error.instance, error.validator_value
    if error.validator == "enum" and isinstance(value, str):
        return did_you_mean(value, map(str, limit))
    if error.validator == "const" and value == str(limit):
        return "remove the quotes"
    if error.validator == "type" and "string" in limit:
        if isinstance(value, dict) and len(value) == 1:
            return "YAML reads ': ' as a mapping; put quotes around the whole value"
        if isinstance(value, bool | int | float):
            return "YAML does not read this as text; put quotes around it"
    return ""


def load(text: str, path: str, name: str) -> "Document":
    """Parse YAML or JSON and hold it to the contract `name`. Raises Refusal with every fault."""
    from gatewright.model.document import parse
    from gatewright.model.findings import Refusal

    document = parse(text, path)
    if faults := document.duplicates + violations(contract(name), document):
        raise Refusal(*sorted(faults, key=lambda fault: fault.location or ()))
    return document
