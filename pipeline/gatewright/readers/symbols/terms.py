"""How a value is reached, as plain data that can be remembered with a file's outline.

A term is a root and then steps. In Python and TypeScript the root is a name in scope, "@" and a
module to import, or one of those below; the steps are ".name", CALL and DECLARED.
"""

from collections.abc import Iterable

Term = tuple[str, ...]

UNKNOWN: Term = ("",)
PLAIN: Term = ("!",)  # a number, a text, a list: nothing of ours
SELF: Term = ("%",)
CALLABLE: Term = ("*",)  # a function with no definition of its own to point at
CALL = "()"
DECLARED = "<>"  # a value that is declared to have the type so far

_MAX_STEPS = 24
_MAX_ALTERNATIVES = 64


def step(term: Term, how: str) -> Term:
    return (*(term if len(term) < _MAX_STEPS else UNKNOWN), how)


def then(terms: Iterable[Term], how: str) -> list[Term]:
    return [step(term, how) for term in terms]


def either(terms: Iterable[Term]) -> list[Term]:
    found = list(dict.fromkeys(terms))
    return [*found[:_MAX_ALTERNATIVES], UNKNOWN] if found[_MAX_ALTERNATIVES:] else found
