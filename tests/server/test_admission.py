import os
import socket
import stat
import subprocess
import sys

import pytest

import sparksql
from sparksql.errors import PySparkException
from sparksql.server import passwords, peers
from sparksql.server.admission import Admission
from tests.server.certificates import make_certificate
from tests.server.hive_client import Refused, eventually


@pytest.fixture
def users(tmp_path):
    passwords.set_password(path := str(tmp_path / "users"), "ada", "sésame")
    return path


@pytest.mark.parametrize("sasl", [True, False])
@pytest.mark.parametrize("uid", [os.geteuid() + 1, None])
def test_another_or_an_unknown_user_is_refused(serve, monkeypatch, uid, sasl):
    monkeypatch.setattr(peers, "peer_uid", lambda connection: uid)
    with pytest.raises(Refused, match="only the operating-system user"):
        serve().client(sasl=sasl)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_a_process_of_another_user_is_refused(serve):
    script = (
        "import os, socket, sys, encodings.idna; os.setuid(65534)\n"
        "connection = socket.create_connection(('127.0.0.1', int(sys.argv[1])))\n"
        r"connection.sendall(b'\1\0\0\0\5PLAIN\2\0\0\0\7\0root\0x'); print(connection.recv(999))"
    )
    assert "LOGIN_FAILED" in subprocess.check_output([sys.executable, "-c", script, str(serve().port)], text=True)


@pytest.mark.parametrize(
    ("listening", "calling"), [("127.0.0.1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1"), ("::1",) * 2]
)
def test_a_peer_is_known_only_while_it_holds_its_socket(listening, calling):
    try:
        listener = socket.create_server((listening, 0), family=socket.AF_INET6 if ":" in listening else socket.AF_INET)
        caller = socket.create_connection((calling, listener.getsockname()[1]))
    except OSError:
        pytest.skip("this machine has no IPv6")
    with listener, caller, listener.accept()[0] as connection:
        assert peers.peer_uid(connection) == os.geteuid()
        caller.close()
        eventually(lambda: peers.peer_uid(connection) is None)


def test_where_peers_cannot_be_known_the_server_needs_passwords(monkeypatch, users):
    monkeypatch.setattr(peers, "can_identify_peers", lambda: False)
    with pytest.raises(PySparkException, match="--password-file"):
        Admission()
    assert Admission(users).folders == ()


def test_with_a_password_file_everybody_must_log_in(serve, users):
    served = serve(password_file=users)
    assert served.client(login="\0ada\0sésame".encode()).query("SELECT 1") == [(1,)]
    for login in (b"\0ada\0wrong", b"\0ada\0", "\0bob\0sésame".encode()):
        with pytest.raises(Refused, match="the user or the password is wrong"):
            served.client(login=login)
    with pytest.raises(Refused, match="SASL PLAIN"):
        served.client(sasl=False)
    passwords.remove_user(users, "ada")
    with pytest.raises(Refused, match="LOGIN_FAILED"):
        served.client(login="\0ada\0sésame".encode())
    os.remove(users)
    with pytest.raises(Refused, match="cannot read its password file"):
        served.client()


def test_current_user_is_whoever_asks_also_in_a_shared_view(serve, users):
    passwords.set_password(users, "bob", "b")
    served = serve(password_file=users)
    ada, bob = served.client(login="\0ada\0sésame".encode()), served.client(login=b"\0bob\0b")
    ada.query("CREATE VIEW me AS SELECT current_user() AS name")
    assert [client.query("TABLE me") for client in (ada, bob)] == [[("ada",)], [("bob",)]]


def test_the_password_file_is_private_and_salted(users):
    passwords.set_password(users, "bob", "sésame")
    assert stat.S_IMODE(os.stat(users).st_mode) == 0o600
    assert passwords.read_users(users)["ada"][1] != passwords.read_users(users)["bob"][1]
    for user, password in [("a:b", "x"), ("a\nb", "x"), ("eve", "")]:
        with pytest.raises(PySparkException, match="INVALID_PASSWORD_FILE"):
            passwords.set_password(users, user, password)
    with open(users, "a") as file:
        file.write("\r\neve:hunter2\r\n")
    with pytest.raises(PySparkException, match="line 4") as failure:
        Admission(users)
    assert "hunter2" not in str(failure.value)
    os.chmod(users, 0o666)
    with pytest.raises(PySparkException, match="chmod 600"):
        Admission(users)


def test_an_address_off_loopback_needs_passwords_and_tls(users, tmp_path):
    certificate, key = make_certificate(tmp_path)
    for admission in (Admission(), Admission(users), Admission(None, (), certificate, key)):
        admission.check_address("127.0.0.1")
        for host in ("0.0.0.0", "::", "192.0.2.1"):
            with pytest.raises(PySparkException, match="needs --password-file and --tls-cert"):
                admission.check_address(host)
    Admission(users, (), certificate, key).check_address("0.0.0.0")


def test_mistaken_options_stop_the_start(users, tmp_path):
    for options, problem in [
        ({"password_file": users, "allowed_paths": [str(tmp_path)]}, "which clients may reach"),
        ({"allowed_paths": [""]}, "does not exist"),
        ({"password_file": ""}, "INVALID_PASSWORD_FILE"),
        ({"certificate": users}, "not a certificate"),
        ({"key": users}, "needs --tls-cert"),
    ]:
        with pytest.raises(PySparkException, match=problem):
            Admission(**options)


def test_tls_is_required_once_it_is_on_and_the_client_checks_the_certificate(serve, users, tmp_path):
    certificate, key = make_certificate(tmp_path)
    served = serve(password_file=users, certificate=certificate, key=key)
    login = {"user": "ada", "password": "sésame"}
    with sparksql.connect(served.url, ca_file=certificate, **login) as connection:
        assert connection.execute("SELECT id FROM range(100000)").fetch_table().num_rows == 100_000
    with pytest.raises(sparksql.client.OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        sparksql.connect(served.url, **login)
    with pytest.raises(sparksql.client.OperationalError, match="ssl=true"):
        sparksql.connect(f"127.0.0.1:{served.port}", **login)
    with pytest.raises(sparksql.client.OperationalError) as failure:
        sparksql.connect(served.url, ca_file=certificate, user="ada", password="wrong")
    assert (failure.value.condition, failure.value.sqlstate) == ("LOGIN_FAILED", "28000")
