"""GraphForge's syntax tree, in the shape that cypherast_tree.py also gives.

Only spelling is evened out here: positions, brackets, and the names of nodes.
"""

import json

from graphforge import GraphForge

_engine = GraphForge()
_decode = json.JSONDecoder().raw_decode

_OPERATORS = {"Eq": "EQ", "Neq": "NEQ", "Lt": "LT", "Lte": "LTE", "Gt": "GT", "Gte": "GTE"}
_DIRECTIONS = {"Out": "OUTGOING", "In": "INCOMING", "Undirected": "BOTH"}


def parse(query):
    # The tree is only shown as part of a plan, so a query that cannot be planned has none.
    return _query(_decode(_engine.explain(query), len("AST\n---\n"))[0])


def _query(query):
    return _each(query["clauses"])


def _each(nodes):
    return [_tree(node) for node in nodes]


def _tree(node):
    if node is None:
        return None
    ((tag, fields),) = node.items()
    return _NODES[tag](fields)


def _where(owner):
    return _tree(owner["where_clause"] and owner["where_clause"]["predicate"])


def _path(path):
    return {"variable": path["var"], "elements": _each(path["elements"])}


def _hops(least, most):
    return [1 if least is None and most is not None else least, most]


def _match(paths, where, optional=False):
    return {"is": "Match", "optional": optional, "paths": list(map(_path, paths)), "where": where}


def _projection(name, n):
    order = n["order_by"]["items"] if n["order_by"] else []
    return {
        "is": name,
        "distinct": n["distinct"],
        "items": [{"value": _tree(item["expr"]), "as": item["alias"]} for item in n["items"]],
        "order": [
            {"by": _tree(i["expr"]), "descending": i["order"] == "Descending"} for i in order
        ],
        "skip": _tree(n["skip"]),
        "limit": _tree(n["limit"]),
        "where": _where(n) if name == "With" else None,
    }


def _literal(n):
    ((kind, value),) = n.items()
    return {"is": "Literal", "value": None if kind == "Null" else value[0]}


def _binary(operator, left, right):
    return {"is": _OPERATORS.get(operator, operator), "left": _tree(left), "right": _tree(right)}


def _unary(n):
    operand = _tree(n["expr"])
    if n["op"] == "Neg" and operand["is"] == "Literal" and type(operand["value"]) in (int, float):
        return {"is": "Literal", "value": -operand["value"]}
    return {"is": n["op"], "operand": operand}


def _in(n):
    test = _binary("In", n["expr"], n["list"])
    return {"is": "Not", "operand": test} if n["negated"] else test


def _call(n):
    name, args = ".".join(n["name"]), _each(n["args"])
    if name == "_subscript":
        return {"is": "Index", "of": args[0], "index": args[1]}
    if name.startswith("_slice"):
        start = None if name == "_slice_from_start" else args[1]
        end = None if name == "_slice_to_end" else args[-1]
        return {"is": "Slice", "of": args[0], "start": start, "end": end}
    args = [{"is": "Variable", "name": "*"}] if n["star"] else args
    return {"is": "Call", "function": name.lower(), "distinct": n["distinct"], "arguments": args}


def _exists(n):
    ((form, body),) = n["body"].items()
    if form == "Full":
        return {"is": "Exists", "query": _query(body)}
    return {"is": "Exists", "query": [_match([body["pattern"]], _tree(body["filter"]))]}


def _over_list(name, n, where, value):
    fields = {"variable": n["var"], "in": _tree(n["list"]), "where": _tree(where)}
    return {"is": name, **fields, "value": _tree(value)}


_NODES = {
    "Match": lambda n: _match(n["patterns"], _where(n)),
    "OptionalMatch": lambda n: _match(n["patterns"], _where(n), optional=True),
    "With": lambda n: _projection("With", n),
    "Return": lambda n: _projection("Return", n),
    "Unwind": lambda n: {"is": "Unwind", "list": _tree(n["expr"]), "as": n["alias"]},
    "Union": lambda n: {"is": "Union", "all": n["all"]},
    "Node": lambda n: {
        "variable": n["var"],
        "labels": n["labels"],
        "properties": _tree(n["properties"]),
    },
    "Rel": lambda n: {
        "variable": n["var"],
        "types": n["types"],
        "direction": _DIRECTIONS[n["direction"]],
        "hops": _hops(n["min_hops"], n["max_hops"]),
        "properties": _tree(n["properties"]),
    },
    "Literal": _literal,
    "Var": lambda n: {"is": "Variable", "name": n["name"]},
    "Param": lambda n: {"is": "Parameter", "name": n["name"]},
    "Property": lambda n: {"is": "Property", "of": _tree(n["object"]), "key": n["key"]},
    "List": lambda n: {"is": "List", "items": _each(n["elements"])},
    "Map": lambda n: {
        "is": "Map",
        "entries": {k: _tree(v) for k, v in sorted(n["entries"].items())},
    },
    "Parenthesized": lambda n: _tree(n["inner"]),
    "BinaryOp": lambda n: _binary(n["op"], n["left"], n["right"]),
    "StringOp": lambda n: _binary(n["op"], n["expr"], n["pattern"]),
    "RegexMatch": lambda n: _binary("RegexMatch", n["expr"], n["pattern"]),
    "InList": _in,
    "UnaryOp": _unary,
    "IsNull": lambda n: {"is": "IsNull", "negated": n["negated"], "operand": _tree(n["expr"])},
    "LabelPredicate": lambda n: {
        "is": "HasLabels",
        "of": {"is": "Variable", "name": n["var"]},
        "labels": n["labels"],
    },
    "FunctionCall": _call,
    "Case": lambda n: {
        "is": "Case",
        "subject": _tree(n["subject"]),
        "branches": [_each([when["condition"], when["result"]]) for when in n["when_clauses"]],
        "else": _tree(n["else_expr"]),
    },
    "ListComprehension": lambda n: _over_list("Comprehension", n, n["filter"], n["projection"]),
    "Quantifier": lambda n: _over_list(n["kind"].lower(), n, n["predicate"], None),
    "PatternComprehension": lambda n: {
        "is": "PatternComprehension",
        "path": _path(n["pattern"]) | {"variable": n["var"] or n["pattern"]["var"]},
        "where": _tree(n["filter"]),
        "value": _tree(n["projection"]),
    },
    "PatternPredicate": lambda n: {"is": "Pattern", "path": _path(n["pattern"])},
    "ExistentialSubquery": _exists,
}
