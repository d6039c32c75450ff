"""The courier's half of the shared cache, in this process, against servers that misbehave."""

import base64
import json
import random
import stat
import threading
import zlib

import pytest

import cache_servers
from gatewright.cache import action_result, courier, exchange, vetting
from gatewright.cache.courier import Courier
from gatewright.cache.results import Output, Result
from gatewright.cache.store import LocalStore
from gatewright.model.canonical import canonical, sha256

DATA = b"an output\n" * 100
BLOB = sha256(DATA), len(DATA)
FILE = Output("f1", stat.S_IFREG | 0o644, *BLOB)
RESULT = Result({"task": "build"}, {"inputs": "a"}, {"out/a": FILE}, {}, {}, {"saved": 1})
KEY = RESULT.fingerprint.digest


def body(result=RESULT):
    return canonical([result.fingerprint.key, *result])


def upload(folder, url, token=""):
    LocalStore(str(folder)).add_blob([DATA])
    sender = Courier(str(folder), url, token)
    sender.handle("result", KEY, body(), dict([BLOB]))
    sender.handle("finish")
    return sender


def download(folder, url, token=""):
    """The courier, and whether it got the result and its blob."""
    fetcher = Courier(str(folder), url, token)
    found = fetcher.handle("records", [(KEY, [])]) == [[body()]]
    return fetcher, found and fetcher.handle("blobs", [BLOB]) == [True]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(courier, "PATIENCE", 0.2)


def test_only_missing_blobs_and_unknown_shapes_move(tmp_path, server):
    sender = upload(tmp_path / "a", server.url)
    for line in (b"[null,[]]", b'[{"/usr":"a"},[]]', b'[{"/usr":"a"},[]]'):
        sender.handle("shape", "key", line)
    sender.handle("finish")
    assert (server.count("PUT", "cas"), server.count("PUT", "ac")) == (4, 3)

    fetcher = upload(tmp_path / "b", server.url)
    assert fetcher.handle("records", [("key", [sha256(b"[null,[]]")])]) == [[b'[{"/usr":"a"},[]]']]
    assert (server.count("PUT", "cas"), server.count("GET", "cas")) == (4, 1)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda file: file.write_bytes(DATA[:-1]), "does not match its digest"),
        (lambda file: file.write_bytes(DATA.upper()), "does not match its digest"),
        (lambda file: file.write_bytes(DATA * 2), "sent more than it should have"),
        (lambda file: file.unlink(), "has lost a file"),
    ],
)
def test_a_bad_blob_is_not_kept_and_the_next_upload_mends_it(tmp_path, nginx, damage, words):
    upload(tmp_path / "a", nginx)
    damage(tmp_path / "nginx/data/team/cas" / BLOB[0])

    fetcher, got = download(tmp_path / "b", nginx)
    assert not got and words in fetcher.warning and not fetcher.down
    assert list((tmp_path / "b/v1/blobs").iterdir()) == []

    LocalStore(str(tmp_path / "b")).add_blob([DATA])
    fetcher.handle("result", KEY, body(), dict([BLOB]))
    fetcher.handle("finish")
    assert download(tmp_path / "c", nginx)[1]


def plant(server, name, data):
    server.stored[f"cas/{sha256(data)}"] = data
    entry = action_result.encode({name: (sha256(data), len(data))})
    server.stored[exchange._entry_path(KEY)] = entry


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("result", body(), "damaged"),
        ("result", zlib.compress(body())[:-5], "damaged"),
        ("result", zlib.compress(body() + b" " * 5000), "is over"),
        ("result", zlib.compress(body() + b" " * 5000, 0), "is over"),
        ("result", zlib.compress(body(RESULT._replace(found={}))), "is another's"),
        ("shape/1", zlib.compress(b'[{"":""},[]]'), "malformed list of inputs"),
    ],
    ids=["not deflated", "cut short", "a bomb", "too large", "misplaced", "a bad shape"],
)
def test_a_bad_record_is_a_miss(tmp_path, server, monkeypatch, name, data, words):
    monkeypatch.setattr(exchange, "MAX_RECORD", 4000)
    plant(server, name, data)
    fetcher = Courier(str(tmp_path), server.url, "")
    assert not fetcher.handle("records", [(KEY, [])])[0]
    assert words in fetcher.warning


def test_an_entry_that_is_no_protobuf_is_a_miss_and_is_written_over(tmp_path, server):
    server.stored[exchange._entry_path(KEY)] = b"<html>please log in</html>"
    fetcher, got = download(tmp_path, server.url)
    assert not got and "not an ActionResult" in fetcher.warning
    fetcher.handle("shape", KEY, b"[null,[]]")
    fetcher.handle("finish")
    assert fetcher.handle("records", [(KEY, [])]) == [[b"[null,[]]"]]


def test_a_download_that_breaks_off_is_a_miss(tmp_path, server):
    upload(tmp_path / "a", server.url)

    def break_off(handler):
        handler.close_connection = True
        return handler.answer(200, DATA[:9], **{"Content-Length": len(DATA)}) or True

    server.meddle = lambda handler: BLOB[0] in handler.path and break_off(handler)
    fetcher, got = download(tmp_path / "b", server.url)
    assert not got and "broke off" in fetcher.warning


@pytest.mark.parametrize("status", [401, 500, 503])
def test_a_server_that_fails_is_asked_no_more(tmp_path, server, status):
    server.meddle = lambda handler: status
    fetcher, _ = download(tmp_path, server.url)
    asked = len(server.requests)
    fetcher.handle("records", [(str(n), []) for n in range(50)])
    fetcher.handle("shape", KEY, b"[null,[]]")
    fetcher.handle("finish")
    assert f"HTTP {status}" in fetcher.warning and len(server.requests) == asked <= 2


def test_one_passing_failure_is_retried_with_the_whole_body(tmp_path, server):
    failed = set()
    server.meddle = lambda h: (
        (h.command, h.path) not in failed and (failed.add((h.command, h.path)) or 503)
    )
    assert upload(tmp_path / "a", server.url).warning == ""
    assert download(tmp_path / "b", server.url)[1]


def test_a_full_server_is_still_read(tmp_path, server):
    upload(tmp_path / "a", server.url)
    server.meddle = lambda handler: handler.command == "PUT" and 507
    sender, puts = upload(tmp_path / "b", server.url), server.count("PUT")
    sender.handle("result", "other", body(), {"0" * 64: 1})
    sender.handle("finish")
    assert "refused an upload with HTTP 507" in sender.warning and server.count("PUT") == puts
    assert sender.handle("records", [(KEY, [])]) == [[body()]]


def test_a_result_too_large_for_nginx_is_left_out_and_others_go_on(tmp_path):
    with cache_servers.nginx(tmp_path / "nginx", limit="900") as url:
        sender = upload(tmp_path / "a", url)
        assert "HTTP 413 (raise its limit" in sender.warning
        sender.handle("shape", "key", b"[null,[]]")
        sender.handle("finish")
        assert sender.handle("records", [(KEY, []), ("key", [])]) == [[], [b"[null,[]]"]]


def test_a_result_whose_blob_has_gone_from_here_is_not_shared(tmp_path, server):
    sender = Courier(str(tmp_path), server.url, "")
    sender.handle("result", KEY, body(), dict([BLOB]))
    sender.handle("finish")
    assert server.stored == {} and "no longer here" in sender.warning


def test_a_webdav_server_gets_its_folders_made(tmp_path, server):
    made = set()

    def webdav(handler):
        if handler.command == "MKCOL":
            return made.add(handler.path.strip("/")) or 201
        return handler.command == "PUT" and handler.path.split("/")[1] not in made and 409

    server.meddle = webdav
    assert upload(tmp_path / "a", server.url).warning == ""
    assert download(tmp_path / "b", server.url)[1]


def test_a_server_that_never_answers_is_given_up(tmp_path, server, impatient):
    server.meddle = lambda handler: server.stopping.wait() and 404
    fetcher, got = download(tmp_path, server.url)
    assert not got and fetcher.down and "too slow" in fetcher.warning


def test_a_server_that_drips_is_given_up(tmp_path, server, impatient):
    def drip(handler):
        handler.answer(200, **{"Content-Length": 1 << 20})
        while not server.stopping.wait(0.02):
            handler.wfile.write(b"x")
        handler.close_connection = True
        return True

    server.meddle = drip
    assert "too slow" in download(tmp_path, server.url)[0].warning


def test_look_ups_overlap(tmp_path, server, monkeypatch):
    monkeypatch.setattr(courier, "PATIENCE", 60)
    together = threading.Barrier(8, timeout=30)
    server.meddle = lambda handler: together.wait() < 0
    fetcher = Courier(str(tmp_path), server.url, "")
    assert fetcher.handle("records", [(str(n), []) for n in range(8)]) == [[]] * 8


def test_credentials_are_sent_as_given_and_never_from_netrc(tmp_path, server, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login other password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with_user = server.url.replace("//", "//me:p%40ss%2F@")
    for url, token in [(server.url, ""), (server.url, "t0ken"), (with_user, "")]:
        download(tmp_path, url, token)
    basic = "Basic " + base64.b64encode(b"me:p@ss/").decode()
    assert [header for *_, header in server.requests] == [None, "Bearer t0ken", basic]


def test_a_redirect_is_not_followed(tmp_path, server):
    with cache_servers.strict() as other:
        server.meddle = lambda h: h.answer(307, Location=other.url + h.path) or True
        assert "redirects to" in download(tmp_path, server.url, "t0ken")[0].warning
        assert other.requests == []


@pytest.mark.parametrize(
    ("address", "token", "words"),
    [
        ("http://me:hunter2@{dead}", "", "could not be reached"),
        ("https://me:hunter2@{live}", "", "TLS"),
        ("me:hunter2@{live}", "", "must be http(s)"),
        ("http://{live}/hunter2@{live}", "", "must be http(s)"),
        ("http://127.0.0.1:hunter2", "", "must be http(s)"),
        ("http://{live}?key=hunter2", "", "must be http(s)"),
        ("http://{live}", "hunter2\nHost: x", "one line of ASCII"),
    ],
)
def test_a_bad_address_is_explained_without_its_credentials(tmp_path, nginx, address, token, words):
    hosts = {"dead": f"127.0.0.1:{cache_servers.free_port()}", "live": nginx.split("/")[2]}
    fetcher, got = download(tmp_path, address.format(**hosts), token)
    assert not got and words in fetcher.warning and "hunter2" not in fetcher.warning


LINK = Output("l1", stat.S_IFLNK | 0o777, "target", 0)


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"outputs": {path: FILE}}
            for path in ("../a", "/a", "out/../a", "a\0", "", ".", "\ud800")
        ),
        {"outputs": {"a": FILE._replace(blob="../../secret")}},
        {"outputs": {"a": FILE._replace(size=-1)}},
        {"outputs": {"a": FILE._replace(size=vetting.MAX_OUTPUTS_BYTES + 1)}},
        {"outputs": {"a": FILE._replace(mode="644")}},
        {"outputs": {"a": FILE._replace(mode=1 << 70)}},
        {"outputs": {"a": FILE._replace(state="l1")}},
        {"outputs": {"a": LINK._replace(mode=stat.S_IFIFO)}},
        {"outputs": {"a": LINK._replace(blob="")}},
        {"outputs": {"a": LINK._replace(state="f1")}},
        {"outputs": {".gatewright/logs/build.log": LINK}},
        {"outputs": []},
        {"products": {"/etc/passwd": "f1"}},
        {"incidental": {"a": 1}},
        {"details": {"status": "passed"}},
        {"details": {"log": "../../.ssh/id_rsa"}},
        {"details": {"saved": float("nan")}},
        {"details": {"notes": [1]}},
        {"details": {"tables": [{"title": "t"}]}},
        {"details": {"facts": {"a": json.loads("[" * 40 + "]" * 40)}}},
    ],
    ids=ascii,
)
def test_a_malformed_result_is_refused(change):
    assert vetting.is_result(KEY, body(RESULT._replace(outputs={"a": FILE, "b": LINK})))
    assert not vetting.is_result(KEY, body(RESULT._replace(**change)))


@pytest.mark.parametrize(
    "files",
    [
        *({folder: "a"} for folder in ("", "relative", "/proc", "/usr/../dev/fd", "./\0")),
        *({".": spec} for spec in (1, "./[", "./[1,2]", "./[[1],[]]", "\ud800")),
        {".": './[[],["{1..999}{1..999}"]]'},
        ["."],
    ],
    ids=ascii,
)
def test_a_malformed_shape_is_refused(files):
    sound = dict.fromkeys([".", "./a", "../dev", "~", "^/.cargo", "git:/info", "/"], ".\0a")
    assert vetting.is_shape(canonical([sound | {"./b": './[["a"],["*.md","!b/*"]]'}, ["x"]]))
    assert not vetting.is_shape(canonical([files, []]))


def test_deep_nesting_and_several_lines_are_refused():
    assert not vetting.is_result(KEY, b"[" * 100_000)
    assert not vetting.is_shape(b"[null,\n[]]")


def test_entries_round_trip_and_damage_only_raises_value_error():
    draw = random.Random(2)
    for _ in range(300):
        sizes = [draw.randrange(1 << draw.randrange(40)) for _ in range(draw.randrange(4))]
        files = {f"blob/{n}": (draw.randbytes(32).hex(), size) for n, size in enumerate(sizes)}
        message = bytearray(action_result.encode(files))
        assert action_result.decode(bytes(message)) == files
        assert cache_servers.listed(message) == dict(files.values())
        message[draw.randrange(len(message))] = draw.randrange(256)
        try:
            found = action_result.decode(bytes(message[: draw.choice([None, -3])]))
        except ValueError:
            continue
        assert all(len(sha) == 64 and size >= 0 for sha, size in found.values())
    for malformed in (b"\x10\x01", b"\x12\x02\x12\x00", b"\x08" + b"\xff" * 11):
        with pytest.raises(ValueError):
            action_result.decode(malformed)
