"""cypherast's syntax tree, in the shape that graphforge_tree.py also gives.

Only reading clauses are spelled out, because GraphForge shows no tree for the others.
"""

from cypherast import ast, parse_one


def parse(query):
    return _tree(parse_one(query))


def _each(nodes):
    return [_tree(node) for node in nodes or ()]


def _tree(node):
    if node is None:
        return None
    tag = type(node).__name__
    if isinstance(node, ast.Binary):
        return {"is": tag, "left": _tree(node.this), "right": _tree(node.expression)}
    if isinstance(node, ast.Literal):
        return {"is": "Literal", "value": node.this}
    return _NODES[tag](node) if tag in _NODES else {"is": tag}


def _name(identifier):
    return getattr(identifier, "this", identifier)


def _inner(wrapper):
    return _tree(wrapper.this)


def _item(node):
    if isinstance(node, ast.Alias):
        return {"value": _tree(node.this), "as": _name(node.alias)}
    return {"value": _tree(node), "as": None}


def _projection(n):
    order = n.order.expressions if n.order else []
    return {
        "is": type(n).__name__,
        "distinct": bool(n.distinct),
        "items": [_item(item) for item in n.expressions],
        "order": [{"by": _tree(item.this), "descending": bool(item.desc)} for item in order],
        "skip": _tree(n.skip),
        "limit": _tree(n.limit),
        "where": _tree(n.args.get("where")),
    }


def _negation(n):
    operand = _tree(n.this)
    if operand["is"] == "Literal" and type(operand["value"]) in (int, float):
        return {"is": "Literal", "value": -operand["value"]}
    return {"is": "Neg", "operand": operand}


def _call(name, distinct, arguments):
    fields = {"function": name.lower(), "distinct": bool(distinct), "arguments": _each(arguments)}
    return {"is": "Call", **fields}


def _pattern_test(n):
    if isinstance(n.pattern, ast.PathPattern):
        test = {"is": "Pattern", "path": _tree(n.pattern)}
    else:
        test = {"is": "Exists", "query": _tree(n.pattern)}
    return {"is": "Not", "operand": test} if n.not_ else test


def _over_list(name, n):
    fields = {"variable": _name(n.variable), "in": _tree(n.source), "where": _tree(n.where)}
    return {"is": name, **fields, "value": _tree(n.args.get("projection"))}


_NODES = {
    **dict.fromkeys(["Cypher", "Where", "Skip", "Limit"], _inner),
    "Query": lambda n: _each(n.clauses),
    "Union": lambda n: [*_inner(n), {"is": "Union", "all": not n.distinct}, *_tree(n.expression)],
    "Match": lambda n: {
        "is": "Match",
        "optional": bool(n.optional),
        "paths": _each(n.pattern.paths),
        "where": _tree(n.where),
    },
    "With": _projection,
    "Return": _projection,
    "Unwind": lambda n: {"is": "Unwind", "list": _tree(n.expression), "as": _name(n.alias)},
    "PathPattern": lambda n: {"variable": _name(n.variable), "elements": _each(n.elements)},
    "NodePattern": lambda n: {
        "variable": _name(n.variable),
        "labels": n.labels.labels if n.labels else [],
        "properties": _tree(n.properties),
    },
    "RelationshipPattern": lambda n: {
        "variable": _name(n.variable),
        "types": n.types or [],
        "direction": n.direction.name,
        "hops": [n.min_hops, n.max_hops],
        "properties": _tree(n.properties),
    },
    "Identifier": lambda n: {"is": "Variable", "name": n.this},
    "Star": lambda n: {"is": "Variable", "name": "*"},
    "Parameter": lambda n: {"is": "Parameter", "name": n.name},
    "Property": lambda n: {"is": "Property", "of": _inner(n), "key": n.name},
    "List": lambda n: {"is": "List", "items": _each(n.expressions)},
    "Map": lambda n: {"is": "Map", "entries": {key: _tree(value) for key, value in n.entries}},
    "Not": lambda n: {"is": "Not", "operand": _inner(n)},
    "Neg": _negation,
    "IsNull": lambda n: {"is": "IsNull", "negated": bool(n.not_), "operand": _inner(n)},
    "LabelPredicate": lambda n: {"is": "HasLabels", "of": _inner(n), "labels": n.labels.labels},
    "ListSubscript": lambda n: {"is": "Index", "of": _inner(n), "index": _tree(n.index)},
    "ListSlice": lambda n: {
        "is": "Slice",
        "of": _inner(n),
        "start": _tree(n.start),
        "end": _tree(n.end),
    },
    "FunctionCall": lambda n: _call(n.name, n.distinct, n.expressions),
    "Coalesce": lambda n: _call("coalesce", False, n.expressions),
    "Case": lambda n: {
        "is": "Case",
        "subject": _inner(n),
        "branches": [_each(branch) for branch in n.ifs],
        "else": _tree(n.default),
    },
    "ListComprehension": lambda n: _over_list("Comprehension", n),
    "Quantifier": lambda n: _over_list(n.name.lower(), n),
    "PatternComprehension": lambda n: {
        "is": "PatternComprehension",
        "path": _tree(n.pattern) | {"variable": _name(n.variable or n.pattern.variable)},
        "where": _tree(n.where),
        "value": _tree(n.projection),
    },
    "PatternPredicate": _pattern_test,
}
