import shlex


def test_a_run_a_replay_an_accept_and_a_reuse_through_doit(corpus):
    cases = {"cases/it's odd.txt": "x Y", "cases/plain.txt": "x"}
    project = corpus(cases, "a = str\nb = str.lower", ledger="known.yaml")
    failed = project.doit("t")
    assert failed.code == 1
    (finding,) = failed.task("t")["findings"]
    replay = shlex.split(finding["detail"].rpartition("replay: ")[2])
    assert project.doit(*replay[1:]).code == 1
    assert project.doit("t", "--", "--case", "cases/plain.txt").code == 0
    assert project.doit("t").code == 1

    assert project.gatewright(*shlex.split(finding["hint"].split("`")[1])[1:]).code == 0
    assert project.doit("t").code == 0
    assert project.doit("t").ran == []
    project.write("sides.py", "a = str\nb = str.upper")
    assert project.doit("t").code == 1
