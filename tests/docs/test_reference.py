import json

import pytest

import reference
from gatewright.model import contracts

CONTRACTS = sorted(
    str(path.relative_to(contracts.FOLDER).with_suffix(""))
    for path in contracts.FOLDER.rglob("*.json")
    if path.stem != "common"
)


def test_the_reference_has_not_drifted():
    folder = reference.FOLDER
    on_disk = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.md")}
    wanted = reference.pages()
    stale = sorted(path for path in on_disk | wanted if on_disk.get(path) != wanted.get(path))
    assert not stale, "run `python tests/reference.py`"


@pytest.mark.parametrize("name", CONTRACTS)
def test_every_key_of_a_contract_is_on_its_page(name):
    keys = set()

    def collect(node):
        keys.update(node.get("properties", ()))
        return node

    json.loads(json.dumps(contracts.contract(name)), object_hook=collect)
    page = reference.contract_page(name)
    assert keys
    assert [key for key in keys if f"`{key}` |" not in page and f".{key}` |" not in page] == []
