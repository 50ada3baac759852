import os

import pytest

from sparksql.errors import PySparkException
from sparksql.storage import globs, paths

NAMES = ["a.parquet", "b.parquet", "ab.parquet", "c[1].parquet", "x*", "_SUCCESS", ".a.crc", "d1/e", "d2/e", "d2/f/g"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    top = tmp_path / "odd [name]"
    for name in NAMES:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    monkeypatch.chdir(top)
    return top


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("?.parquet", "a.parquet b.parquet"),
        ("a*", "a.parquet ab.parquet"),
        ("[a-b].parquet", "a.parquet b.parquet"),
        ("[^a].parquet", "b.parquet"),
        ("[!a].parquet", "b.parquet"),
        ("{a,a{,b},z}.parquet", "a.parquet ab.parquet"),
        ("{d1/e,d2/f/*}", "d1/e d2/f/g"),
        ("*/e", "d1/e d2/e"),
        ("*", "a.parquet ab.parquet b.parquet c[1].parquet d1 d2 x*"),
        (r"c\[1\].*", "c[1].parquet"),
        (r"?\*", "x*"),
        ("c[1].parquet", "c[1].parquet"),
        ("d1/../a.parquet", "a.parquet"),
        ("{a,b.parquet", ""),
        ("a.parquet/*", ""),
        ("z*", ""),
    ],
)
def test_globs(folder, pattern, expected):
    found = globs.expand(globs.absolute_pattern(pattern))
    assert [os.path.relpath(entry.path, folder) for entry in found] == expected.split()


def test_braces_that_multiply_without_end_are_refused():
    with pytest.raises(PySparkException, match="alternatives"):
        globs.name_matcher("{a,b}" * 40)


@pytest.mark.parametrize("text", ["/a/b%20c", "file:/a/b%20c", "file:///a//b%20c/", "FILE://localhost/a/b%20c"])
def test_file_uris(text):
    assert paths.resolve(text) == "/a/b%20c"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ftp://host/a", "'ftp'"),
        ("hdfs:/a", "host:port"),
        ("s3a:///a", "bucket"),
        ("abfss://host/a", "container@"),
        ("file://a/b", "file:///"),
        ("", "empty"),
        ("a\0", "NUL"),
    ],
)
def test_refused_paths(text, message):
    with pytest.raises(PySparkException, match=message):
        paths.resolve(text)


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("S3A://b//x/./y/../z/", "s3a://b/x/z"),
        ("gs://b/../..", "gs://b"),
        ("hdfs://n:8020/a:b@c", "hdfs://n:8020/a:b@c"),
    ],
)
def test_remote_paths(text, path):
    assert paths.resolve(text) == path


@pytest.mark.parametrize(
    "text", ["s3a://id:hun/ter2@b/x", "ftp://id:hunter2@h/x", "abfss://c@a.dfs.x/t?sv=1&sig=hunter2"]
)
def test_a_key_in_a_path_is_refused_and_not_repeated(text):
    with pytest.raises(PySparkException, match="holds a key") as raised:
        paths.resolve(text)
    assert "ter2" not in str(raised.value)


def test_overlap_follows_links_and_whole_names(tmp_path):
    (tmp_path / "table").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "table")
    assert paths.overlap(f"{tmp_path}/link/a=1", f"{tmp_path}/table")
    assert not paths.overlap(f"{tmp_path}/table2", f"{tmp_path}/table")
