"""What decorators and set-up statements tell pytest and unittest about a test.

A mark is a term: one of the roots below and a word more, or else the decorator's own path, which
may turn out to name a mark that was stored in a variable.
"""

import ast

from gatewright.readers.symbols.python.bodies import Names, Walker, last_name, truth
from gatewright.readers.symbols.terms import UNKNOWN, Term, either

SKIPPED, HIDDEN, FIXTURE, AUTOUSE, USES = "=skipped", "=hidden", "=fixture", "=autouse", "=uses"

_SKIPS_IF = {"skipif": True, "skipIf": True, "skipUnless": False, "xfail": True}


def is_mark(node: ast.expr) -> bool:
    return last_name(node) in (*_SKIPS_IF, "skip") and not isinstance(node, ast.Name)


def of_decorators(decorators: list[ast.expr]) -> tuple[Term, ...]:
    return tuple(mark for decorator in decorators for mark in _marks(decorator))


def _marks(node: ast.expr) -> list[Term]:
    name = last_name(node)
    arguments = node.args if isinstance(node, ast.Call) else []
    keywords = {k.arg: k.value for k in node.keywords} if isinstance(node, ast.Call) else {}
    condition = arguments[0] if arguments else keywords.get("condition")
    if name in ("skip", "expectedFailure") or (name in _SKIPS_IF and not condition):
        return [(SKIPPED, f"it is marked {name}")]
    if name in _SKIPS_IF and condition:
        # pytest evaluates a condition that is text.
        text = isinstance(condition, ast.Constant) and isinstance(condition.value, str)
        always = not text and truth(condition) == _SKIPS_IF[name]
        return [(SKIPPED, f"its {name} condition always holds")] if always else []
    if name == "fixture":
        renamed = getattr(keywords.get("name"), "value", "")
        automatic = "autouse" in keywords and truth(keywords["autouse"])
        return [(FIXTURE, str(renamed)), *([(AUTOUSE,)] if automatic else [])]
    if name == "usefixtures":
        return [(USES, str(a.value)) for a in arguments if isinstance(a, ast.Constant)]
    if name == "parametrize" and arguments[1:] and getattr(arguments[1], "elts", None) == []:
        return [(SKIPPED, "it is parametrized over nothing")]
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return [(node.value.id, f".{name}")]
    return [(name,)] if isinstance(node, ast.Name) else []


def of_body(body: list[ast.stmt]) -> tuple[Term, ...]:
    """From the statements that always run in a module, a class or a function."""
    found: list[Term] = []
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            if target == "pytestmark":
                found += of_decorators(getattr(node.value, "elts", [node.value]))
            elif target == "__test__":
                found.append((HIDDEN, "yes" if truth(node.value) is False else ""))
        elif isinstance(node, ast.Raise) and node.exc and last_name(node.exc) == "SkipTest":
            found.append((SKIPPED, "it raises SkipTest"))
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            callee = ast.unparse(call.func) if last_name(call).startswith(("skip", "xfail")) else ""
            if callee in ("pytest.skip", "pytest.xfail", "skip", "self.skipTest"):
                found.append((SKIPPED, f"{callee}() is always called"))
    return tuple(found)


def takes_fixtures(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return node.name.startswith("test") or "fixture" in map(last_name, node.decorator_list)


def parametrized(node: ast.FunctionDef | ast.AsyncFunctionDef, walker: Walker) -> Names:
    """The values that `parametrize` gives to each of a test's parameters."""
    found: Names = {}
    for mark in node.decorator_list:
        if not (isinstance(mark, ast.Call) and last_name(mark) == "parametrize" and mark.args[1:]):
            continue
        texts = (str(n.value) for n in ast.walk(mark.args[0]) if isinstance(n, ast.Constant))
        names = " ".join(texts).replace(",", " ").split()
        found |= {name: [] for name in names}
        for row in getattr(mark.args[1], "elts", [None]):
            wrapped = isinstance(row, ast.Call) and last_name(row) == "param"
            cells = row.args if wrapped else getattr(row, "elts", []) if names[1:] else [row]
            for index, name in enumerate(names):
                known = cells[index:] and "indirect" not in (k.arg for k in mark.keywords)
                found[name] = either(
                    found[name] + (walker.value(cells[index]) if known else [UNKNOWN])
                )
    return found
