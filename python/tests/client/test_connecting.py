import base64
import json
import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import nacl.signing
import nkeys
import pytest

from skillmesh import SetupError, connect_sync
from skillmesh._client.sync_client import as_async, run_blocking

from ..support.processes import eventually
from ..support.stage import CLI, Stage, nats_server_binary
from .shop import SKILLS

PASSWORD = "s3cret:@/é"
IN_URL = "s3cret%3A%40%2F%C3%A9"
LOGIN = f'authorization {{ user: ada, password: "{PASSWORD}" }}'


@pytest.fixture
def server(tmp_path_factory):
    """Starts a server with this configuration, and no router."""
    with ExitStack() as stages:
        yield lambda config: stages.enter_context(
            closing(Stage(tmp_path_factory.mktemp("server"), config))
        )


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A certificate for loopback that is its own authority."""
    folder = tmp_path_factory.mktemp("pem")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return {"ca": folder / "cert.pem", "cert": folder / "cert.pem", "key": folder / "key.pem"}


def tls_block(pem, more=""):
    return f'tls {{ cert_file: "{pem["cert"]}", key_file: "{pem["key"]}", timeout: 10, {more} }}'


def assert_connects(**options):
    with connect_sync(**options) as mesh:
        assert "No router is running" in mesh.invoke("echo").error.message


def refusal(**options):
    """The whole traceback, as a user would see it."""
    with pytest.raises(SetupError) as raised:
        connect_sync(**options)
    return "".join(traceback.format_exception(raised.type, raised.value, None))


def test_a_password_from_the_options_then_the_url_then_the_environment(server, monkeypatch):
    url = server(LOGIN).server
    monkeypatch.setenv("NATS_URL", url)
    monkeypatch.setenv("NATS_USER", "ada")
    monkeypatch.setenv("NATS_PASSWORD", PASSWORD)
    assert_connects()

    wrong = url.replace("//", "//ada:s3cret-wrong@")
    assert_connects(server=wrong, user="ada", password=PASSWORD)
    assert "Give credentials" in refusal(server=wrong)
    assert "s3cret" not in refusal(server=wrong)

    monkeypatch.setenv("NATS_PASSWORD", "wrong")
    assert_connects(server=url.replace("nats://", f"ada:{IN_URL}@"))


def test_a_token_and_several_servers(server):
    down = server("")
    down.nats.stop()
    url = server("authorization { token: s3cret }").server

    assert_connects(server=url.replace("//", "//s3cret@"))
    assert_connects(server=f"{down.server}, {url}", token="s3cret")
    assert "Give credentials" in refusal(server=f"{down.server},{url}")
    assert "skillmesh dev" in refusal(server=down.server)


def test_a_creds_file_however_it_was_saved(server, tmp_path):
    def pair(prefix):
        seed = nkeys.encode_seed(bytes(nacl.signing.SigningKey.generate()), prefix)
        return nkeys.from_seed(bytearray(seed))

    def part(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def jwt(issuer, subject, **nats):
        names = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
        parts = {"typ": "JWT", "alg": "ed25519-nkey"}, {**names, "nats": {"version": 2, **nats}}
        text = ".".join(part(json.dumps(it).encode()) for it in parts)
        return f"{text}.{part(issuer.sign(text.encode()))}"

    operator, user = pair(nkeys.PREFIX_BYTE_OPERATOR), pair(nkeys.PREFIX_BYTE_USER)
    system, account = pair(nkeys.PREFIX_BYTE_ACCOUNT), pair(nkeys.PREFIX_BYTE_ACCOUNT)
    limits = {"subs": -1, "data": -1, "payload": -1}
    accounts = {
        it.public_key.decode(): jwt(
            operator, it, type="account", limits={**limits, "conn": -1, "wildcards": True}
        )
        for it in (system, account)
    }
    url = server(
        f"operator: {jwt(operator, operator, type='operator')}\nresolver: MEMORY\n"
        f"system_account: {system.public_key.decode()}\nresolver_preload: {json.dumps(accounts)}"
    ).server

    creds = tmp_path / "user.creds"
    text = (
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, type='user', **limits)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------"
    )
    for saved in (text, "\ufeff" + text.replace("\n", " \r\n")):
        creds.write_bytes(saved.encode())
        assert_connects(server=url, creds=creds)

    creds.write_bytes(user.seed)
    assert "holds no JWT" in refusal(server=url, creds=creds)


def test_tls(server, pem, monkeypatch):
    url = server(tls_block(pem, f'ca_file: "{pem["ca"]}", verify: true')).server
    plain = server("").server

    assert_connects(server=url, tls=pem)
    assert "CERTIFICATE_VERIFY_FAILED" in refusal(server=url)
    assert "Cannot connect" in refusal(server=url, tls={"ca": pem["ca"]})
    assert "secure connection" in refusal(server=plain, tls={})
    assert "secure connection" in refusal(server=plain.replace("nats:", "tls:"))

    for name, file in pem.items():
        monkeypatch.setenv(f"NATS_{name.upper()}", str(file))
    assert_connects(server=url)


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_a_websocket(server, pem, scheme, monkeypatch):
    security = tls_block(pem) if scheme == "wss" else "no_tls: true"
    stage = server(f'{LOGIN}\nwebsocket {{ host: "127.0.0.1", port: -1, {security} }}')
    address = stage.nats.wait_for("websocket clients on").split("://")[1].strip()

    tls = {"ca": pem["ca"]} if scheme == "wss" else None
    assert_connects(server=f"{scheme}://ada:{IN_URL}@{address}", tls=tls)

    stage.nats.child.send_signal(signal.SIGSTOP)
    monkeypatch.setattr("skillmesh._bus.link.CONNECT_SECONDS", 0.1)
    assert "Timeout" in refusal(server=f"{scheme}://{address}", tls=tls)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nkey": "SUs3cret"}, "Cannot read the nkey file"),
        ({"nkey": __file__}, "holds no user seed"),
        ({"tls": {"cert": __file__}}, "given together"),
        ({"tls": {"cert": __file__, "key": "s3cret"}}, "Cannot use the TLS files"),
        ({"tls": {"ca": __file__}}, "Cannot use the TLS files"),
        ({"server": "ws://HOST", "tls": {}}, "need a wss:// URL"),
        ({"server": "ws://HOST,nats://HOST"}, "cannot use both"),
        ({"server": "http://ada:s3cret@HOST"}, "A server's URL is"),
        ({"server": "nats://:s3cret,x@HOST"}, "write a comma as"),
    ],
)
def test_bad_settings_are_named_without_their_secrets(shop, options, message):
    url = options.get("server", "HOST").replace("HOST", f"127.0.0.1:{shop.port}")
    shown = refusal(**{**options, "server": url})
    assert message in shown and "s3cret" not in shown


def test_an_unknown_setting_raises(shop):
    with pytest.raises(TypeError, match="no option nkeys"):
        connect_sync(server=shop.server, nkeys="file")


def test_it_outlasts_a_server_that_refuses_it_for_a_while(server, caplog):
    stage = server(LOGIN)

    def restart(login):
        stage.nats.stop()
        (stage.folder / "nats.conf").write_text(login)
        stage.start_nats()

    with connect_sync(server=stage.server, user="ada", password=PASSWORD) as mesh:
        restart(LOGIN.replace("ada", "bob"))
        eventually(lambda: sum("authentication error" in it for it in stage.nats.lines) > 2)
        restart(LOGIN)
        eventually(lambda: "No router is running" in mesh.list().error.message)

    assert caplog.text.count("Give credentials") == 1
    assert "s3cret" not in caplog.text


def test_a_server_that_hangs_up_each_time_is_named_and_dialled_slowly(server, caplog):
    def losses():
        return [it.created for it in caplog.records if "was lost" in it.msg]

    url = server("max_subscriptions: 1").server
    with ThreadPoolExecutor() as threads, connect_sync(server=url) as mesh:
        # This takes a second subscription.
        threads.submit(mesh.list)
        eventually(lambda: len(losses()) >= 4)

    assert "maximum subscriptions exceeded" in caplog.text
    assert losses()[3] - losses()[0] >= 0.4


def test_a_worker_that_is_forked_during_an_outage_is_told_so(server):
    stage = server("")
    code = f"""
import os, skillmesh
mesh = skillmesh.connect_sync()
os.kill({stage.nats.child.pid}, 9)
while "no connection" not in mesh.invoke("echo", timeout_ms=1).error.message:
    pass
if os.fork() == 0:
    print("Told:", mesh.invoke("echo").error.code, mesh.list().error.code, flush=True)
"""
    told = stage.start([sys.executable, "-c", code]).wait_for("Told:")
    assert told.split()[1:] == ["SKILL_UNAVAILABLE"] * 2


def test_it_moves_to_a_server_that_the_first_has_told_of(stage):
    def member(*flags):
        cluster = ["--cluster_name", "c", "--cluster", "nats://127.0.0.1:-1"]
        server = stage.start([nats_server_binary(), "-a", "127.0.0.1", "-p", -1, *cluster, *flags])
        return server, lambda kind: server.wait_for(f"{kind} connections on").split()[-1]

    first, address = member()
    member("--routes", f"nats://{address('route')}")
    first.wait_for("Route connection created")

    with connect_sync(server=address("client")) as mesh:
        eventually(lambda: as_async(mesh)._sessions.current().bus._link.peers)
        first.stop()
        eventually(lambda: "No router is running" in mesh.invoke("echo").error.message)


def test_a_call_after_a_freeze_in_which_the_server_hung_up(server):
    """Written to the dead socket, it would seem lost by a router, and so might have run."""
    stage = server("")

    async def freeze_and_call(mesh):
        stage.nats.stop()
        time.sleep(1.1)
        return await mesh.invoke("pay")

    with connect_sync(server=stage.server) as mesh:
        assert "nothing was sent" in run_blocking(mesh, freeze_and_call).error.message


def test_a_mesh_that_skillmesh_auth_has_secured(server, tmp_path):
    for arguments in ("init", "add agent Support"):
        subprocess.run([*CLI, "auth", *arguments.split()], cwd=tmp_path, check=True)
    auth = tmp_path / "skillmesh-auth"
    stage = server(f'include "../{tmp_path.name}/skillmesh-auth/users.conf"')
    stage.router(SKILLS, "--nkey", auth / "router.main.nk")
    stage.cli("apply", "--no-teams", "--nkey", auth / "operator.admin.nk")
    login = {"server": stage.server, "nkey": auth / "agent.Support.nk"}

    with connect_sync(agent="Support", **login) as mesh:
        assert mesh.invoke("echo", {"a": 1}).data == {"a": 1}
        assert mesh.scope().data

    with connect_sync(agent="other", **login) as mesh:
        assert mesh.invoke("echo").error.code == mesh.list().error.code == "FORBIDDEN"
    assert "Give credentials" in refusal(server=stage.server)
