"""Who may use the page. Other addresses are tested as configuration only: servers stay on loopback."""

import base64
import tomllib

import pytest
from click.testing import CliRunner

from fermsense.cli.password import password
from fermsense.clock import DAY
from fermsense.config import load_config
from fermsense.errors import InputError
from fermsense.simulator.time import SteppedTime
from fermsense.web import login, passwords
from tests.support.nodes import START, pits, receiver, write_config
from tests.web.plant import served

PASSWORD = "窖池 pass:word"
HASH = passwords.hash_password(PASSWORD, rounds=1000)
PROTECTED = f'password_hash = "{HASH}"\nhosts = ["Cellar.example"]'
NOTE = {"command": "add_note", "station": "A01", "text": "from elsewhere"}
DATA_PATHS = ("/api/overview", "/api/pit", "/api/export/notes.csv", "/metrics")


def serve(folder, web="", time=None, port=None):
    return served(folder, receiver() + pits("A01"), time or SteppedTime(START), web, port)


@pytest.fixture(scope="module")
def open_site(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("open")) as site:
        yield site


@pytest.fixture
def locked_site(tmp_path):
    with serve(tmp_path, PROTECTED) as site:
        yield site


def basic(typed):
    return {"Authorization": "Basic " + base64.b64encode(f"prometheus:{typed}".encode()).decode()}


def session_of(site):
    cookie = site.post("/api/login", {"password": PASSWORD}).headers["Set-Cookie"]
    assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
    return {"Cookie": cookie.split(";")[0]}


@pytest.mark.parametrize(
    ("web", "words"),
    [
        ('listen = "0.0.0.0:8080"', "needs a password. Run `fermsense password`"),
        ('listen = "[::]:8080"', "needs a password"),
        ('listen = "192.0.2.7:80"', "needs a password"),
        ('listen = "127.0.0.1.example:80"', "needs a password"),
        ('hosts = ["cellar.example"]', "needs a password"),
        ('listen = "8080"', "an address and a port"),
        ('listen = "127.0.0.1:80800"', "an address and a port"),
        ('password_hash = "opensesame"', "never the password itself"),
        ('password_hash = ""', "never the password itself"),
        (f'password_hash = "{HASH}"\nhosts = ["http://cellar"]', "a bare name"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(tmp_path, web, words):
    with pytest.raises(InputError, match=words) as refusal:
        load_config(write_config(tmp_path, "", web=web))
    assert "opensesame" not in str(refusal.value)


@pytest.mark.parametrize(
    ("web", "address"),
    [
        ("", ("127.0.0.1", 8080)),
        ('listen = "[::1]:81"', ("::1", 81)),
        ('listen = "localhost:81"', ("localhost", 81)),
        (f'listen = "0.0.0.0:81"\n{PROTECTED}', ("0.0.0.0", 81)),
    ],
)
def test_safe_settings_are_accepted(tmp_path, web, address):
    assert load_config(write_config(tmp_path, "", web=web)).web.address == address


def test_the_password_command_prints_a_line_for_the_configuration():
    line = CliRunner().invoke(password, input="Cellar-2027\r\n").stdout
    hashed = tomllib.loads(line)["password_hash"]
    assert hashed.startswith("pbkdf2-sha256:600000:")
    assert passwords.matches("Ｃｅｌｌａｒ－２０２７", hashed)
    assert "8 to 200" in str(CliRunner().invoke(password, input="short\n").exception)


@pytest.mark.parametrize("host", ["elsewhere.example", "127.0.0.1.elsewhere.example"])
def test_a_name_that_was_pointed_at_us_gets_nothing(open_site, host):
    assert {open_site.get(path, {"Host": host}).status for path in ("/", *DATA_PATHS)} == {403}


@pytest.mark.parametrize("host", ["localhost@x", ""])
def test_a_malformed_name_is_refused_by_waitress_or_by_us(open_site, host):
    assert {open_site.get(path, {"Host": host}).status for path in ("/", *DATA_PATHS)} in ({400}, {403})


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST.", "[::1]:8080"])
def test_a_tunnel_may_use_any_port(open_site, host):
    assert open_site.get("/api/overview", {"Host": host}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_submit(open_site, headers):
    assert {open_site.get(path, headers).status for path in DATA_PATHS} == {403}
    assert open_site.post("/api/commands", NOTE, headers).status == 403
    assert open_site.get("/api/notes", station="A01").json == []


def test_a_plain_form_cannot_submit(open_site):
    assert open_site.post("/api/commands", NOTE, {"Content-Type": "text/plain"}).status == 415


def test_only_the_pages_own_files_need_no_password(locked_site):
    assert {locked_site.get(path).status for path in ("/", "/static/main.js")} == {200}
    assert {locked_site.get(path).status for path in DATA_PATHS} == {401}
    assert locked_site.post("/api/commands", NOTE).status == 401
    for token in ("", "1.2", f"{START:.0f}.{'0' * 64}", "\xe9"):
        assert locked_site.get("/api/overview", {"Cookie": f"fermsense_session={token}"}).status == 401
    for credentials in ("Basic", "Basic !!!", "Basic /w==", "Bearer x"):
        assert locked_site.get("/api/overview", {"Authorization": credentials}).status == 401


def test_a_protected_node_goes_by_its_addresses_and_listed_names(locked_site):
    def status(host):
        return locked_site.get("/", {"Host": host}).status

    assert [status("192.0.2.7:8080"), status("cellar.example"), status("elsewhere.example")] == [
        200,
        200,
        403,
    ]


def test_prometheus_signs_in_with_basic_authentication(locked_site):
    assert locked_site.get("/metrics").headers["WWW-Authenticate"].startswith("Basic")
    assert [locked_site.get("/metrics", basic(each)).status for each in (PASSWORD, "x", PASSWORD)] == [
        200,
        401,
        200,
    ]


def test_attempts_are_limited_whichever_way_they_come(locked_site):
    session = session_of(locked_site)
    statuses = [locked_site.post("/api/login", {"password": "guess"}).status for _ in range(3)]
    for number in range(3):
        statuses += [
            locked_site.get("/metrics", basic("guess") | {"X-Forwarded-For": f"192.0.2.{number}"}).status
        ]
    assert statuses == [401] * 5 + [429]
    refused = locked_site.post("/api/login", {"password": PASSWORD})
    assert refused.status == 429
    assert 0 < int(refused.headers["Retry-After"]) <= login.WINDOW_S
    assert locked_site.get("/api/overview", session).status == 200


def test_many_addresses_share_a_limit_that_spares_known_ones():
    time = SteppedTime(START)
    doorkeeper = login.Doorkeeper(HASH, time.monotonic)
    assert doorkeeper.admits(PASSWORD, "scraper")
    assert not any(doorkeeper.admits("guess", f"guest {n}") for n in range(login.ATTEMPTS_IN_ALL))
    with pytest.raises(login.TooManyAttemptsError, match="300 s"):
        doorkeeper.admits(PASSWORD, "newcomer")
    assert doorkeeper.admits(PASSWORD, "scraper")
    time.advance(login.WINDOW_S)
    assert doorkeeper.admits(PASSWORD, "newcomer")


def test_a_session_outlives_a_restart_but_not_a_new_password(tmp_path):
    with serve(tmp_path, PROTECTED) as site:
        session = session_of(site)
    with serve(tmp_path, PROTECTED, port=site.port):
        assert site.get("/api/overview", session).status == 200
    with serve(tmp_path, f'password_hash = "{passwords.hash_password("another", 1000)}"', port=site.port):
        assert site.get("/api/overview", session).status == 401
    assert (tmp_path / "data" / "page.key").stat().st_mode & 0o077 == 0


def test_a_session_lasts_a_month_from_its_last_use(locked_site):
    first = session_of(locked_site)
    locked_site.time.advance(20 * DAY)
    renewed = {"Cookie": locked_site.get("/api/overview", first).headers["Set-Cookie"].split(";")[0]}
    locked_site.time.advance(20 * DAY)
    assert [locked_site.get("/api/overview", each).status for each in (first, renewed)] == [401, 200]
