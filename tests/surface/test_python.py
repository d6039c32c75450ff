import json
import subprocess
import sys
import textwrap

import pytest

from harness import REPOSITORY, codes
from surface import oracles
from surface.ledgers import linked, tested, write

PACKAGE = {
    "src/lib/__init__.py": """
        from . import tools
        from ._core import Client, make as create, secret
        from ._more import *
        from ._more import __all__ as more
        from .tools import kept
        __all__ = ["Client", "secret"] + tools.__all__
        __all__ += ("create",)
        __all__.extend(sorted(more))
        __all__.append(kept.__name__)
        __all__.remove("secret")
    """,
    "src/lib/_core.py": """
        import functools, typing
        class Field:
            def __get__(self, owner, kind): return 1
        class _Base(typing.Generic[typing.AnyStr]):
            def inherited(self): ...
        class Client(_Base[str]):
            limit: int = 3
            field = Field()
            def get(self): ...
            fetch = get
            async def later(self): ...
            @property
            def size(self): ...
            @functools.cached_property
            def cost(self): ...
            @classmethod
            def open(cls): ...
            def old(): ...
            old = staticmethod(old)
            plain = property(get)
            def _private(self): ...
            class Options:
                def check(self): ...
            if typing.TYPE_CHECKING:
                def imagined(self): ...
        def make(): ...
        def secret(): ...
    """,
    "src/lib/_more.py": """
        __all__ = "starred made".split()
        def _factory():
            def inner(): ...
            return inner
        def starred(): ...
        def not_listed(): ...
        made = _factory()
    """,
    "src/lib/tools.py": '__all__: list[str] = [*("kept",)]\ndef kept(): ...\ndef dropped(): ...',
    "src/lib/plain/__init__.py": "from os.path import join\nfrom ._impl import lifted",
    "src/lib/plain/_impl.py": "def lifted(): ...\ndef used(): ...\ndef passed_on(): ...",
    "src/lib/plain/mod.py": """
        import sys
        from ._impl import passed_on, used
        def own(): used()
        def gone(): ...
        del gone
        short, other = (lambda: 1), own
        try:
            from fast import quick
        except ImportError:
            def quick(): ...
        if sys.platform == "none":
            class Lock: ...
        else:
            class Lock:
                def take(self): ...
        if sys.argv and __name__ == "__main__":
            def main(): ...
    """,
    "src/lib/tests/test_inside.py": "def test_it(): ...",
}
CLIENT = "Options.check cost fetch field get inherited later old open plain size"
IDS = [
    *(f"lib.Client.{name}" for name in CLIENT.split()),
    *("lib.create", "lib.kept", "lib.made", "lib.plain.lifted"),
    *(
        f"lib.plain.mod.{name}"
        for name in ("Lock.take", "other", "own", "passed_on", "quick", "short")
    ),
    "lib.starred",
]


def test_it_lists_what_importing_finds(package):
    package.write(PACKAGE)
    assert package.inventory("surface") == IDS
    script = "import json, oracles; print(json.dumps(oracles.imported('lib'), default=list))"
    env = {"PYTHONPATH": f"{package.root}/src:{REPOSITORY}/tests/surface"}
    truth = json.loads(subprocess.check_output([sys.executable, "-c", script], env=env))
    assert oracles.disagreement(IDS, [(set(ids), note) for ids, note in truth]) == ([], [])


def test_stubs_stand_for_native_code(package):
    package.write(
        {
            "src/lib/__init__.py": "from ._native import Graph\nfrom ._opaque import *",
            "src/lib/__init__.pyi": "def declared() -> None: ...",
            "src/lib/_native.pyi": """
                class Graph:
                    @overload
                    def add(self, a: int) -> None: ...
                    @overload
                    def add(self, a: str) -> None: ...
            """,
            "src/lib/fast.cpython-311-x86_64-linux-gnu.so": b"",
        }
    )
    assert package.inventory("surface") == ["lib.Graph.add", "lib.declared"]
    assert "a native module without a stub" in package.gate("surface").notes[0]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("__all__ = [name for name in dir()]", "`__all__` that is computed"),
        ("__all__ = []\ndef _export(f): __all__.append(f.__name__)", "`__all__` that is computed"),
        ("def __getattr__(name): ...", "`__getattr__`"),
        ("from elsewhere import *", "`import *` from elsewhere"),
        ("from os import getcwd\n__all__ = ['a', 'getcwd']", "source is not here"),
        ("from ._native import b", "may be a function"),
        ("class B(_make()): ...", "a base that cannot be followed"),
        ("class B:\n def __getattr__(self, name): ...", "a class's `__getattr__`"),
        ("class B: ...\nfor name in 'xy': setattr(B, name, a)", "`setattr`"),
        ("def _add(self, name): setattr(self.__class__, name, a)", "`setattr`"),
        ("for name in 'xy': globals()[name] = a", "`globals()`"),
        ("vars().update(x=a)", "`vars()`"),
        ("exec('def x(): ...')", "`exec`"),
        ("class B: ...\nB.x = _make()", "an assignment to an attribute"),
        ("def _add(kind): kind.x = property(a)", "an assignment to an attribute"),
    ],
)
def test_what_cannot_be_seen_is_reported(package, source, cause):
    package.write("src/lib/__init__.py", f"{source}\ndef a(): ...")
    assert package.inventory("surface") == ["lib.a"]
    assert cause in package.gate("surface").notes[0]


def test_a_private_module_that_patches_a_class_is_reported_and_stored_data_is_not(package):
    package.write(
        {
            "src/lib/__init__.py": """
                class A:
                    def put(self, name, value, other):
                        setattr(self, name, value); self.inner.call = lambda: 1; other.value = value
                A.limit = 3
                setattr(A, "_private", len)
                import lib._first
            """,
            "src/lib/_first.py": "from . import _patch",
            "src/lib/_patch.py": "from lib import A\nA.more = lambda self: 1",
        }
    )
    rows = package.gate("surface").tables[-1].rows
    assert rows == [("an assignment to an attribute", "src/lib/_patch.py:2")]


def test_a_single_module_in_a_namespace_package(project):
    project.manifest({"surface": {"uses": "surface", "python": "src/ns/api.py"}})
    source = "# coding: latin-1\r\nclass _App:\r\n def café(s): ...\r\napp = _App()\r\n"
    project.write("src/ns/api.py", source.encode("latin-1"))
    assert project.inventory("surface") == ["ns.api.app.café"]


def test_bad_input_is_refused(package):
    assert codes(package.gate("surface")) == ["surface/no-library"]
    package.write({"src/lib/__init__.py": "", "src/lib/broken.py": "\n\nx = 1\ndef a(:"})
    (finding,) = package.gate("surface").findings
    assert (finding.code, str(finding.location)) == ("surface/unparsable", "src/lib/broken.py:2")
    package.manifest({"surface": {"uses": "surface", "python": "src"}})
    assert codes(package.gate("surface")) == ["surface/no-library"]


LIBRARY = """
    from typing import Optional, Protocol, Self
    class Base:
        def get(self): ...
    class Client(Base):
        def get(self): ...
        def cache(self) -> "Optional[Cache]": ...
        @property
        def size(self): ...
    class Cache:
        def get(self): ...
        def __enter__(self) -> Self: ...
        @property
        def size(self): ...
    class Getter(Protocol):
        def get(self): ...
    def connect() -> Base | None: ...
    def run(): ...
"""
CONFTEST = "import pytest, lib\n@pytest.fixture\ndef cache():\n    yield lib.Cache()\n"


def judge(package, source, item="lib.Client.get", name="test_it", file="tests/test_a.py"):
    head = "import pytest, unittest, lib\nfrom lib import *\n"
    package.write({"src/lib/__init__.py": LIBRARY, "tests/conftest.py": CONFTEST})
    package.write(file, head + textwrap.dedent(source))
    return linked(package, item, f"{file}::{name}")


@pytest.mark.parametrize(
    "source",
    [
        "def test_it(): assert [c.get() for c in (Client(),) if c]",
        "async def test_it():\n from lib import Client as C\n await (c := C()).get()",
        "def helper(c): c.get()\ndef test_it(): helper(Client())",
        "def test_it():\n def inner(): Client().get()\n inner()",
        "def test_it(): pytest.raises(KeyError, Client().get)",
        "def test_it(): connect().get()",
        "def test_it(x: Getter): x.get()",
        "def test_it():\n class Sub(Client): ...\n Sub().get()",
        "def test_it():\n c = Client()\n try: c = Cache()\n except OSError as e: pass\n c.get()",
        "@pytest.fixture\ndef done(): Client().get()\ndef test_it(done): pass",
        "@pytest.fixture(autouse=True)\ndef done(): Client().get()\ndef test_it(): pass",
        "@pytest.mark.parametrize('a,kind', [(1, Cache), (2, Client)])\n"
        "def test_it(a, kind): kind().get()",
        "@pytest.mark.skipif(lib.SLOW, reason='')\ndef test_it(): Client().get()",
    ],
)
def test_a_call_counts(package, source):
    assert judge(package, source) == []


@pytest.mark.parametrize(
    "source",
    [
        "def test_it():\n 'Client().get()' # Client().get()",
        "def test_it(): assert callable(Client().get)",
        "def test_it(): Cache().get(); Base().get(); {}.get(1); dict().get(1)",
        "def test_it(): Client().cache().get()",
        "def test_it(cache): cache.get()",
        "import os\nfrom unittest import mock\n"
        "def test_it(): os.environ.get('a'); mock.Mock().get()",
        "def test_it():\n c = Client()\n c = Cache()\n c.get()",
        "def test_it():\n with Cache() as c: c.get()",
        "def test_it():\n c: Cache = make()\n c.get()",
        "def make(): return Cache()\ndef test_it(): make().get()",
        "def test_it():\n def unused(): Client().get()",
        "def test_it():\n if False: Client().get()\n return\n Client().get()",
        "def test_it(): Client().get()\ndef test_it(): pass",
        "def test_it():\n class Sub(Client):\n  def get(self): ...\n Sub().get()",
    ],
)
def test_what_is_no_call_of_it_does_not(package, source):
    assert judge(package, source) == ["not-called"]


@pytest.mark.parametrize(
    ("item", "body", "expected"),
    [
        ("lib.Client.size", "Client().size", []),
        ("lib.Client.size", "Cache().size", ["not-called"]),
        ("lib.run", "pytest.importorskip('lib').run()", []),
        ("lib.run", "import subprocess; subprocess.run(); x.run()", ["not-called"]),
        ("lib.run", "\n class A:\n  @run\n  def f(self): ...", []),
        ("lib.run", "\n class A:\n  class B:\n   field = run()", []),
        ("lib.run", "\n class A:\n  def f(self): run()", ["not-called"]),
        ("lib.run", "A()\nclass A:\n @run(1)\n def f(self): ...", []),
        ("lib.run", "pass\nclass A:\n @run(1)\n def f(self): ...", ["not-called"]),
        ("lib.run", "helper()\n@lib.run\ndef helper(): ...", []),
        ("lib.run", "helper()\n@other(run())\ndef helper(): ...", ["not-called"]),
        ("lib.run", "run = lambda: 1; run()", ["not-called"]),
    ],
)
def test_properties_and_functions_are_resolved(package, item, body, expected):
    assert judge(package, f"def test_it(): {body}", item) == expected


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("@pytest.mark.skip", "skipped"),
        ("@pytest.mark.skipif(True, reason='')", "skipped"),
        ("@pytest.mark.xfail(reason='')", "skipped"),
        ("@unittest.skipUnless(False, '')", "skipped"),
        ("@pytest.mark.parametrize('x', [])", "skipped"),
        ("later = pytest.mark.skip(reason='')\n@later", "skipped"),
        ("pytestmark = [pytest.mark.skip]", "skipped"),
        ("pytest.skip('', allow_module_level=True)", "skipped"),
        (
            "@pytest.fixture\ndef f(): raise unittest.SkipTest\n@pytest.mark.usefixtures('f')",
            "skipped",
        ),
        ("@pytest.fixture", "not-a-test"),
        ("__test__ = False", "not-a-test"),
    ],
)
def test_marks_decide_whether_it_runs(package, before, expected):
    assert judge(package, f"{before}\ndef test_it(): Client().get()") == [expected]


CLASSES = """
    class Mixin:
        def test_it(self): self.client.get()
    class Checks(Mixin, unittest.TestCase):
        def setUp(self): self.client = Client()
    class TestOther:
        def setup_method(self): self.client = Cache()
        def test_it(self): self.client.get()
        def test_helped(self): self.helper()
        def helper(self): Client().get()
    class TestBuilt(Mixin):
        def __init__(self): ...
    @pytest.mark.skip
    class TestSkipped(Mixin): ...
"""


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Checks::test_it", []),
        ("TestOther::test_helped", []),
        ("TestOther::test_it", ["not-called"]),
        ("TestOther::helper", ["not-a-test"]),
        ("Mixin::test_it", ["not-a-test"]),
        ("TestBuilt::test_it", ["not-a-test"]),
        ("TestSkipped::test_it", ["skipped"]),
    ],
)
def test_classes_are_collected_as_pytest_does(package, name, expected):
    assert judge(package, CLASSES, name=name) == expected


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("pytest.ini", "[pytest]\npython_files = check_*.py", []),
        ("pyproject.toml", '[tool.pytest.ini_options]\npython_files = ["tests/*.py"]', []),
        ("setup.cfg", "[flake8]\npython_files = check_*.py", ["not-a-test"]),
        ("tox.ini", "no section", ["missing-test", "unparsable"]),
    ],
)
def test_the_projects_pytest_settings_apply(package, file, text, expected):
    package.write(file, text)
    assert judge(package, "def test_it(): Client().get()", file="tests/check_a.py") == expected


def test_with_from_it_must_have_passed_under_pytest(package):
    package.write(
        {
            "src/lib/__init__.py": "def run(): ...",
            "tests/test_a.py": """
                import pytest, lib
                class TestIt:
                    @pytest.mark.parametrize("x", ["a.b", 2])
                    def test_good(self, x): lib.run()
                @pytest.mark.parametrize("x", [0, 1])
                def test_half(x): lib.run(); assert x
                @pytest.mark.skipif("True", reason="")
                def test_skipped(): lib.run()
            """,
            "other/tests/test_a.py": "import lib\nclass TestIt:\n def test_good(self): lib.run()",
        }
    )
    run = "PYTHONPATH=src PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest tests --junitxml=junit.xml"
    gate = {"uses": "surface", "python": "src/lib", "from": "test"}
    package.manifest({"test": {"run": run, "reports": {"junit": "junit.xml"}}, "surface": gate})
    links = [
        f"tests/test_a.py::{name}" for name in ("TestIt::test_good", "test_half", "test_skipped")
    ]
    write(package, {"lib.run": tested(*links, f"other/{links[0]}")})
    assert "surface/no-report" in codes(package.gate("surface"))
    package.context("surface").run(run)
    assert [
        finding.message.rpartition("::")[2] for finding in package.gate("surface").findings
    ] == [
        "test_half failed in test",
        "test_skipped was skipped in test",
        "test_good is not in the report of test",
    ]
    absent = package.gate("surface", failed=["test"]).findings[2:]
    assert [finding.message for finding in absent] == [
        "the tests failed without reaching 1 linked test"
    ]
    write(package, {})
    package.accept("surface")
    assert codes(package.gate("surface")) == []
