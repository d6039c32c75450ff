"""Independent truth for the inventory: rustdoc's JSON, importing, and the TypeScript compiler.

    python tests/surface/oracles.py rust CRATE_FOLDER RUSTDOC_JSON
    python tests/surface/oracles.py python PACKAGE_FOLDER
    python tests/surface/oracles.py typescript PACKAGE_FOLDER TYPESCRIPT_MODULE ID=ENTRY_FILE...

Each oracle gives one set for each callable: every id under which a user can reach it.
"""

import functools
import importlib
import inspect
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

from gatewright.readers import symbols
from gatewright.readers.symbols.sources import Sources

OPTIONAL = "reachable, but by convention not public"


def rustdoc(path):
    """Made with `--document-hidden-items`. Gives each callable's ids and its place."""
    index = json.loads(Path(path).read_text())
    root, index = index["index"][str(index["root"])], index["index"]
    paths = defaultdict(set)

    def enter(module, prefix, above):
        for item in (index[str(i)] for i in module["inner"]["module"]["items"] if str(i) in index):
            name, use = item["name"], item["inner"].get("use")
            if use:
                name, item = use["name"], index.get(str(use["id"]))
            if item and "module" not in item["inner"]:
                paths[item["id"]].add((*prefix, name))
            elif item and item["id"] not in above:
                inner = prefix if use and use["is_glob"] else (*prefix, name)
                enter(item, inner, {*above, item["id"]})

    enter(root, (), {root["id"]})
    for item in index.values():
        target = (item["inner"].get("type_alias", {}).get("type") or {}).get("resolved_path")
        if target and item["id"] in paths:
            paths[target["id"]] |= paths[item["id"]]
    found = []
    for key, names in paths.items():
        item = index.get(str(key), {"inner": {"foreign": {}}})
        ((kind, inner),) = item["inner"].items()
        members = inner["items"] if kind == "trait" else []
        if kind in ("function", "macro", "proc_macro"):
            bang = "" if kind == "function" else "!"
            found.append(({".".join(("crate", *name)) + bang for name in names}, item["span"]))
        for impl in inner["impls"] if kind in ("struct", "enum", "union") else ():
            block = index[str(impl)]["inner"]["impl"]
            members = members + ([] if block["trait"] else block["items"])
        for member in (index[str(m)] for m in members if "function" in index[str(m)]["inner"]):
            spellings = {spelling for name in names for spelling in (name, name[-1:])}
            found.append(({".".join((*s, member["name"])) for s in spellings}, member["span"]))
    return found


def documented(folder, *flags):
    """The truth for a crate that needs no others."""
    fixed = "-Zunstable-options --output-format=json --document-hidden-items --edition=2021"
    command = ["rustdoc", "src/lib.rs", *fixed.split(), "-Awarnings", *flags]
    subprocess.run(command, cwd=folder, env=os.environ | {"RUSTC_BOOTSTRAP": "1"}, check=True)
    return rustdoc(folder / "doc/lib.json")


def imported(name):
    top, found = importlib.import_module(name), defaultdict(set)

    def ours(value):
        value = getattr(value, "__func__", value)
        return (getattr(value, "__module__", None) or "").partition(".")[0] == name

    def visit(path, value, above=()):
        if inspect.isclass(value) and ours(value) and value not in above:
            for key in {key for base in value.__mro__ for key in vars(base) if key[0] != "_"}:
                owner = next((base for base in value.__mro__ if key in vars(base)), object)
                member = vars(owner).get(key)
                if inspect.isclass(member) and member.__qualname__.startswith(owner.__name__ + "."):
                    visit(f"{path}.{key}", member, (*above, value))
                elif ours(owner) and is_method(member):
                    found[value, key].add(f"{path}.{key}")
        elif inspect.isroutine(value) and ours(value):
            found[value, path.rpartition(".")[2]].add(path)

    def is_method(member):
        plain = inspect.isfunction(getattr(member, "__func__", member))
        wrapped = isinstance(member, property | functools.cached_property) or hasattr(
            member, "__wrapped__"
        )
        return plain or wrapped or (hasattr(type(member), "__get__") and ours(type(member)))

    def modules(package):
        yield package
        for info in pkgutil.iter_modules(getattr(package, "__path__", [])):
            if not info.name.startswith("_") and info.name != "tests":
                try:
                    yield from modules(importlib.import_module(f"{package.__name__}.{info.name}"))
                except ImportError as error:
                    print(f"not importable: {info.name}: {error}", file=sys.stderr)

    optional = set()
    for module in modules(top):
        for key in getattr(module, "__all__", None) or [k for k in vars(module) if k[0] != "_"]:
            value = getattr(module, key, None)
            visit(f"{module.__name__}.{key}", value)
            # By PEP 8, what a plain module imports is not part of its interface.
            plain = not hasattr(module, "__all__") and not hasattr(module, "__path__")
            if plain and getattr(value, "__module__", module.__name__) != module.__name__:
                optional.add(f"{module.__name__}.{key}")

    def required(names):
        return any({n, n.rpartition(".")[0]}.isdisjoint(optional) for n in names)

    return [(names, None if required(names) else OPTIONAL) for names in found.values()]


_COMPILER = """
const [ts, entries] = [require(process.argv[1]), JSON.parse(process.argv[2])];
const options = {strict: true, target: 99, module: 99, moduleResolution: 100, types: []};
const program = ts.createProgram(Object.values(entries), options);
const checker = program.getTypeChecker(), found = new Map(), F = ts.SymbolFlags;
const ours = (s) =>
  s.declarations?.some((d) => !program.isSourceFileDefaultLibrary(d.getSourceFile()));
const callable = (s) =>
  checker.getNonNullableType(checker.getTypeOfSymbol(s)).getCallSignatures().length;
function add(owner, name, id) {
  if (!found.has(owner)) found.set(owner, new Map());
  found.get(owner).set(name, [...(found.get(owner).get(name) ?? []), id]);
}
function members(owner, type, path) {
  for (const m of type.getProperties()) {
    const closed = m.declarations?.some((d) => ts.getCombinedModifierFlags(d) & 6);
    if (ours(m) && !closed && !/^(#|__@)/.test(m.name) && (m.flags & F.Accessor || callable(m)))
      add(owner, m.name, `${path}.${m.name}`);
  }
}
function visit(symbol, path, above) {
  const s = symbol.flags & F.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  if (above.includes(s) || !(s.flags & F.Value)) return;
  if (s.flags & F.Class) {
    members(s, checker.getDeclaredTypeOfSymbol(s), path);
    members(s, checker.getTypeOfSymbol(s), path);
  } else if (s.flags & F.ValueModule) {
    for (const inner of checker.getExportsOfModule(s))
      visit(inner, `${path}.${inner.name}`, [...above, s]);
  } else if (!callable(s)) {
    const type = checker.getTypeOfSymbol(s);
    if (!(s.flags & F.Enum)) members(type.symbol?.flags & F.Class ? type.symbol : s, type, path);
  }
  if (callable(s)) add(s, symbol.name, path);
}
for (const [id, file] of Object.entries(entries))
  visit(checker.getSymbolAtLocation(program.getSourceFile(file)), id, []);
console.log(JSON.stringify([...found.values()].flatMap((names) => [...names.values()])));
"""


def compiled(typescript, entries):
    command = ["node", "-e", _COMPILER, typescript, json.dumps(entries)]
    return [(set(ids), None) for ids in json.loads(subprocess.check_output(command))]


def disagreement(ids, truth):
    """The callables that have no id in the inventory, and the ids that are no callable's."""
    known = {name for names, _ in truth for name in names}
    missed = [
        (min(names, key=len), span)
        for names, span in truth
        if span != OPTIONAL and names.isdisjoint(ids)
    ]
    return missed, sorted(set(ids) - known)


def main(language, folder, *rest):
    folder = Path(folder).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        sources = Sources(str(folder.parent), Path(scratch) / "memo", "")
        survey = symbols.reader(language, sources, str(folder)).survey()
    if language == "rust":
        truth = rustdoc(rest[0])
    elif language == "python":
        warnings.simplefilter("ignore")
        truth = imported(folder.name)
    else:
        truth = compiled(rest[0], dict(entry.split("=") for entry in rest[1:]))
    missed, extra = disagreement({item.id for item in survey.items}, truth)
    total = sum(span != OPTIONAL for _, span in truth)
    print(f"{folder.name}: {total - len(missed)} of {total} found, {len(extra)} extra")
    for name, span in missed:
        print("  missed", name, f"{span['filename']}:{span['begin'][0]}" if span else "")
    for name in extra:
        print("  extra", name)
    for what in sorted({gap.what for gap in survey.gaps}):
        print("  reported:", what)


if __name__ == "__main__":
    main(*sys.argv[1:])
