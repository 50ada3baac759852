"""What needs no server. No client is made here."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.errors import PySparkException
from sparksql.server.admission import Admission
from sparksql.storage import access, clouds, configuration, paths, ranges
from sparksql.storage.store import ArrowStore, Opened, Version

AZURE = "abfss://box@shop.dfs.core.windows.net"


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("_started_with", "_application", "_by_path"):
        monkeypatch.setattr(configuration, name, {})
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)


def s3(texts):
    return clouds.s3_arguments("a.b", {f"fs.s3a.{key}": text for key, text in texts.items()})


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ({"access.key": "i", "secret.key": "s", "bucket.a.b.secret.key": "own"}, {"secret_key": "own"}),
        ({"access.key": "i", "secret.key": "s", "bucket.a.secret.key": "other"}, {"secret_key": "s"}),
        ({"endpoint": "minio:9000", "connection.ssl.enabled": "false"}, {"scheme": "http", "region": "us-east-1"}),
        ({"endpoint": "s3.eu-west-2.amazonaws.com"}, {"region": "eu-west-2", "endpoint_override": None}),
        ({"endpoint": "https://s3.example/", "path.style.access": "false"}, {"force_virtual_addressing": True}),
        ({"aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"}, {"anonymous": True}),
        ({"aws.credentials.provider": "AssumedRoleCredentialProvider", "assumed.role.arn": "r"}, {"role_arn": "r"}),
        (
            {"connection.timeout": "2000", "connection.establish.timeout": "1m"},
            {"request_timeout": 2, "connect_timeout": 60},
        ),
        ({"acl.default": "BucketOwnerFullControl"}, {"default_metadata": {"ACL": "bucket-owner-full-control"}}),
        ({"proxy.host": "p", "proxy.port": "81"}, {"proxy_options": {"scheme": "http", "host": "p", "port": 81}}),
    ],
)
def test_s3_settings(texts, expected):
    arguments = s3(texts)
    assert {name: arguments.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    "texts", [{"secret.key": "hunter2"}, {"endpoint": "https://me:hunter2@host"}, {"connection.timeout": "hunter2"}]
)
def test_a_wrong_setting_is_named_but_not_shown(texts):
    with pytest.raises(PySparkException, match=f"fs.s3a.{next(iter(texts))}") as raised:
        s3(texts)
    assert "hunter2" not in str(raised.value)


def test_a_servers_complaint_loses_its_keys():
    class Complaining:
        def get_file_info(self, path):
            raise OSError(f"hunter2 may not read {path}")

    with pytest.raises(OSError, match=r"^\*+ may not read b/x$"):
        ArrowStore(Complaining(), "s3a://b", "b", ["hunter2"]).entry_at("s3a://b/x")


def test_gcs_settings(monkeypatch):
    texts = {"fs.gs.project.id": "p", "fs.gs.auth.type": "UNAUTHENTICATED", "fs.gs.storage.root.url": "http://h:1/"}
    expected = {"project_id": "p", "anonymous": True, "scheme": "http", "endpoint_override": "h:1"}
    assert clouds.gcs_arguments(texts) == expected
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "/one.json")
    assert clouds.gcs_arguments({"google.cloud.auth.service.account.json.keyfile": "/one.json"}) == {}
    with pytest.raises(PySparkException, match="GOOGLE_APPLICATION_CREDENTIALS"):
        clouds.gcs_arguments({"fs.gs.auth.service.account.json.keyfile": "/other.json"})


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ({"account.key": "any", "account.key.shop.dfs.core.windows.net": "own"}, {"account_key": "own"}),
        ({"account.key.other.dfs.core.windows.net": "other"}, {}),
        ({"account.auth.type": "SAS", "sas.fixed.token": "sv=1"}, {"sas_token": "?sv=1"}),
        (
            {
                "account.auth.type": "OAuth",
                "account.oauth2.client.id": "i",
                "account.oauth2.client.secret": "s",
                "account.oauth2.client.endpoint": "https://login.example/tenant/oauth2/token",
            },
            {"client_id": "i", "client_secret": "s", "tenant_id": "tenant"},
        ),
    ],
)
def test_azure_settings(texts, expected):
    hosts = {"dfs_storage_authority": ".dfs.core.windows.net", "blob_storage_authority": ".blob.core.windows.net"}
    arguments = clouds.azure_arguments(AZURE, {f"fs.azure.{key}": text for key, text in texts.items()})
    assert arguments == {"account_name": "shop"} | hosts | expected


def test_each_path_keeps_the_settings_that_it_was_last_opened_with():
    def endpoints(*names):
        return [configuration.settings_for(f"s3a://b/{name}/file")["fs.s3a.endpoint"] for name in names]

    started = {"spark.hadoop.fs.s3a.endpoint": "application"}
    configuration.start(started)
    configuration.use_for("s3a://b/x", started, {})
    configuration.use_for("s3a://b/y/in", started | {"fs.s3a.endpoint": "session"}, {})
    assert endpoints("x", "y/in") == ["application", "session"]
    configuration.use_for("s3a://b/y", {"fs.s3a.endpoint": "session"}, {"fs.s3a.endpoint": "option"})
    assert endpoints("x", "y/in") == ["application", "option"]
    with access.confined_to(()):
        configuration.use_for("s3a://b/x", {"fs.s3a.endpoint": "client"}, {})
        assert endpoints("x", "y") == ["application", "application"]
    assert endpoints("x") == ["application"]


def test_hdfs_has_a_default_host():
    configuration.start({"spark.hadoop.fs.defaultFS": "hdfs://main:8020"})
    assert paths.resolve("hdfs:///a") == paths.resolve("hdfs:/a") == "hdfs://main:8020/a"


@pytest.mark.parametrize(
    ("path", "is_allowed"),
    [
        ("s3a://b/open/t", True),
        ("s3://b/open", True),
        ("s3://b/open-not", False),
        ("s3://b/open/../shut", False),
        ("s3://bb/open", False),
        ("gs://b/open", False),
        ("hdfs://n:1/any", True),
        ("hdfs://n:12/any", False),
        ("/b/open", False),
    ],
)
def test_allow_path_names_remote_folders(path, is_allowed):
    with access.confined_to(Admission(allowed_paths=["s3://b/open/", "hdfs://n:1"]).folders):
        assert access.allows(path) == is_allowed
    with access.confined_to(("/",)):
        assert access.allows(path) == path.startswith("/")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 200), st.lists(st.tuples(st.integers(0, 210), st.integers(0, 70))))
def test_ranges_give_the_files_bytes(size, reads):
    data = bytes(range(size))
    with pytest.MonkeyPatch.context() as patch:
        for name, count in {"_TAIL_BYTES": 4, "_LEAST_BYTES": 8, "_MOST_AHEAD_BYTES": 32}.items():
            patch.setattr(ranges, name, count)
        reader = ranges.RangeReader(Opened(Version(size, 0, 0, 0), lambda start, count: data[start : start + count]))
        assert [reader.read_at(*read) for read in reads] == [data[start : start + count] for start, count in reads]
