"""Syntax trees from tree-sitter. Each grammar is imported when it is first needed."""

import os
import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tree_sitter

# Plain JavaScript may hold JSX, and never the `<Type>value` casts that clash with it.
_SUFFIXES = {
    "python": (".py", ".pyi"),
    "rust": (".rs",),
    "typescript": (".ts", ".mts", ".cts"),
    "tsx": (".tsx", ".js", ".jsx", ".mjs", ".cjs"),
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
_GRAMMARS = {
    "python": ("tree_sitter_python", "language"),
    "rust": ("tree_sitter_rust", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
}
# `any(test, ...)` and `not(test)` can be part of the product.
_TEST_ONLY = re.compile(
    rb"#!?\[(cfg\((test|all\(([^()]*(\([^()]*\))?,)?test(,.*)?\))\)"
    rb"|(\w+::)*(test|bench|rstest)(\(.*\))?)\]"
)


def language_of(path: str) -> str | None:
    """The grammar for a file's name: "python", "rust", "typescript" or "tsx"."""
    return _LANGUAGES.get(os.path.splitext(path)[1])


@cache
def grammar(language: str) -> "tree_sitter.Language":
    import tree_sitter

    module, function = _GRAMMARS[language]
    return tree_sitter.Language(getattr(import_module(module), function)())


def parse(source: bytes, language: str) -> "tree_sitter.Tree":
    """Never fails: what the grammar cannot read becomes an error node in the tree."""
    import tree_sitter

    return tree_sitter.Parser(grammar(language)).parse(source)


def marks_test(attribute: "tree_sitter.Node") -> bool:
    """Whether it is a Rust attribute on code that only tests compile."""
    return bool(_TEST_ONLY.fullmatch(b"".join((attribute.text or b"").split())))
