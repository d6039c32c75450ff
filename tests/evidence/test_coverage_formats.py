import json
import random
import subprocess
from pathlib import Path

import pytest

from gatewright.model.findings import Refusal
from gatewright.readers import coverage
from gatewright.readers.coverage import lcov
from gatewright.readers.coverage.counts import METRICS, Measured
from harness import BIN

SAMPLES = Path(__file__).parent / "samples"


def read(data):
    [(_, file)] = coverage.parse(data if isinstance(data, bytes) else data.encode(), "r").files
    counts = file.counts()
    # The totals may come by a quicker way than the counts.
    assert file[:2] == Measured.of(counts)[:2]
    return counts


def tallies(counts):
    return [tuple(counts.tally(metric)) for metric in METRICS]


@pytest.mark.parametrize("save", [bytes, lambda d: b"\xef\xbb\xbf" + d.replace(b"\n", b"\r\n\r\n")])
@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("c8.lcov", [(7, 9), (2, 4), (1, 2), (0, 0)]),
        ("c8.xml", [(7, 9), (2, 4), (1, 2), (0, 0)]),
        ("c8.json", [(7, 9), (2, 4), (1, 2), (7, 9)]),
        ("vitest.lcov", [(2, 4), (1, 4), (1, 2), (0, 0)]),
        ("vitest.xml", [(2, 4), (1, 4), (1, 2), (0, 0)]),
        ("vitest.json", [(2, 4), (1, 4), (1, 2), (2, 4)]),
        ("llvm-cov.lcov", [(13, 16), (0, 0), (4, 5), (0, 0)]),
        ("llvm-cov.xml", [(13, 16), (0, 0), (4, 5), (0, 0)]),
    ],
)
def test_each_format_gives_the_tools_own_totals(name, wanted, save):
    assert tallies(read(save((SAMPLES / name).read_bytes()))) == wanted


def test_coverage_pys_three_formats_agree_and_merging_them_adds_nothing(project):
    project.write(
        "m.py",
        '''
        """A docstring is no statement."""
        def f(a):
            """Nor is this."""
            if a:
                return 1
            return 2
        def g():
            return 3
        f(1)  # pragma: no cover
        ''',
    )
    env = {name: value for name, value in project.env.items() if not name.startswith("COVERAGE")}
    for command in ("run --branch m.py", "lcov", "xml", "json"):
        subprocess.run(
            [
                BIN / "coverage",
                *command.split(),
            ],
            cwd=project.root,
            env=env,
            check=True,
        )
    own = json.loads(project.read("coverage.json"))["totals"]
    wanted = [(own["covered_lines"], own["num_statements"]), (1, 2)]
    first, *rest = (read(project.read(f"coverage.{kind}")) for kind in ("lcov", "xml", "json"))
    for counts in rest:
        assert tallies(counts)[:2] == tallies(first)[:2] == wanted
        first.add(counts)
    assert tallies(first) == [*wanted, (1, 2), wanted[0]]


def test_lcovs_dialects():
    counts = read(
        "# note\nTN:t\nSF:a.c\nVER:1\nFNL:0,3,9\nFNA:0,2,f(int, int)\nFN:11,get\nFN:12,14,get\n"
        "FNDA:0,get\nFNDA:5,get\nFN:20,never\nDA:3,1,c2hlY2s\nDA:4,-1\nDA:5,1e+06\nDA:6,0\nDA:6,2\n"
        "BRDA:3,e0,a, b,-\nBRDA:3,0,1,NaN\nBRDA:3,0,2,-\nBRDA:3,0,2,4\nend_of_record"
    )
    assert counts.lines == {3: 1, 4: 0, 5: 1_000_000, 6: 2}
    assert [each.hits for each in counts.functions.values()] == [2, 0, 5, 0]
    assert counts.tally("branches") == (1, 3)


def test_runs_add_up_only_where_branches_can_be_paired():
    left, right = (
        f"SF:a\nDA:1,1\nBRDA:1,0,0,{n}\nBRDA:1,0,1,{1 - n}\nend_of_record" for n in (0, 1)
    )
    paired, unpaired = read(left), read(left)
    paired.add(read(right))
    unpaired.add(read(right.replace("BRDA:1,0", "BRDA:1,7")))
    assert (paired.tally("branches"), unpaired.tally("branches")) == ((2, 2), (1, 2))


@pytest.mark.parametrize("seed", range(20))
def test_lcov_in_any_order_reads_and_writes_the_same(seed):
    chance = random.Random(seed)
    hits = {line: chance.choice([0, 1, 2**63]) for line in chance.sample(range(1, 99), 30)}
    rows = [f"DA:{line},{count}" + chance.choice(["", ",x", " "]) for line, count in hits.items()]
    rows += [f"BRDA:{line},0,{arm},{chance.choice('-01')}" for line in hits for arm in (0, 1)]
    rows += [row for line in hits for row in (f"FN:{line},f{line}", f"FNDA:{hits[line]},f{line}")]
    chance.shuffle(rows)
    counts = read("\n".join(["SF:a", *rows, "end_of_record"]))
    again = read("".join(lcov.render({"a": Measured.of(counts)})))
    assert counts.lines == again.lines == hits
    assert tallies(counts) == tallies(again)
    assert counts.tally("functions") == counts.tally("lines")


@pytest.mark.parametrize("seed", range(60))
def test_the_quick_ways_agree_with_reading_a_line_at_a_time(seed):
    chance = random.Random(seed)
    rows = [
        (chance.randint(1, 60), chance.choice([0, 1, 10]), chance.randint(0, 2)) for _ in range(6)
    ]
    text = f"SF:a.{chance.choice(['rs', 'js'])}\n"
    text += "".join(f"FN:{n % 9 + 1},f{n},0\nFNDA:{hits},f{n},0\n" for n, hits, _ in rows)
    text += "".join(f"DA:{n},{'0' * (seed % 9 == 0)}{hits}\n" for n, hits, _ in rows)
    text += "".join(f"BRDA:{n},0,0,{'-01'[taken]}\n" for n, _, taken in rows) + "end_of_record\n"
    assert read(text) == read(text.replace("\n", " \n"))
    lines = "".join(
        f'<line number="{n}" hits="{hits}"'
        + f' branch="true" condition-coverage="5% ({taken}/2)" missing-branches="1,2"' * (n % 2)
        + "/>\n"
        for n, hits, taken in rows
    )
    inside = f'<method name="f"><lines>{lines}</lines></method><lines>{lines}</lines>'
    xml = f'<coverage><class filename="a">{inside}<!-- <lines>{lines} --></class></coverage>'
    assert read(xml) == read(xml.replace('"', "'"))


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("SF:a\nDA:1,1\n", "r:2: the report stops in the middle of a"),
        ("SF:a\nDA:1,1\nDA:2,x\nend_of_record", "r:3: LCOV cannot have 'DA:2,x'"),
        ("SF:a\nDA:1,1\nSF:b\nend_of_record", "r:3: LCOV cannot have 'SF:b'"),
        ("DA:1,1\n", "r:1: LCOV cannot have 'DA:1,1'"),
        ("<testsuite/>", "r:1: cannot use <testsuite>"),
        ('<coverage>\n<line number="1" hits="1"/></coverage>', "r:2: cannot use <line>"),
        (
            '<coverage><class filename="a">\n<line number="1"/></class></coverage>',
            "r:2: <line> lacks",
        ),
        ('{"a":\n', "r:2:1: this is not valid JSON"),
        ('{"total": {"lines": {}}}', "r: this is not a coverage report"),
        ("[1]", "r: this is not a coverage report"),
    ],
)
def test_bad_reports_are_refused_at_their_line(text, start):
    with pytest.raises(Refusal) as refusal:
        read(text)
    assert str(refusal.value).startswith(start)
