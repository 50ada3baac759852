import os
import subprocess
import sys

from sparksql.codegen.cache import CodeCache, Compiled
from sparksql.codegen.jit import jit

CODE = Compiled(b"\x7fELF\nmore", {"arity": 1})


def test_an_entry_comes_back_unless_it_is_damaged(tmp_path):
    cache = CodeCache(tmp_path)
    cache.put("key", CODE)
    assert cache.get("key") == CODE
    assert cache.get("other") is None
    (tmp_path / "key").write_bytes((tmp_path / "key").read_bytes()[:-1])
    assert cache.get("key") is None


def test_a_folder_that_others_can_write_is_not_used(tmp_path):
    CodeCache(tmp_path).put("key", CODE)
    tmp_path.chmod(0o777)
    assert CodeCache(tmp_path).get("key") is None


def test_a_folder_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    cache = CodeCache(tmp_path / "file" / "code")
    cache.put("key", CODE)
    assert cache.get("key") is None


def test_the_least_recently_used_entries_go_first(tmp_path):
    cache = CodeCache(tmp_path, most_bytes=120)
    for age, key in enumerate("abc"):
        cache.put(key, CODE)
        os.utime(tmp_path / key, (age, age))
    cache.get("a")
    cache.trim()
    assert sorted(os.listdir(tmp_path)) == ["a", "c"]


def test_other_literals_and_names_share_the_code(spark):
    spark.conf.set("sparksql.codegen.mode", "always")
    assert spark.sql("SELECT sum(id * 3) FROM range(100) WHERE id > 97").first()[0] == 591
    before = jit().compilations, len(jit()._loaded)
    assert spark.sql("SELECT sum(n * 5) AS total FROM range(50) t(n) WHERE n > 48").first()[0] == 245
    assert (jit().compilations, len(jit()._loaded)) == before


def test_a_new_process_compiles_nothing_again(tmp_path):
    program = (
        "from sparksql.sql import SparkSession; from sparksql.codegen.jit import jit\n"
        "frame = SparkSession.builder.getOrCreate().sql('SELECT string(id % 2) k, count(*) FROM range(9) GROUP BY k')\n"
        "print(sorted(map(tuple, frame.collect())), jit().compilations > 0)"
    )
    environment = os.environ | {"SPARKSQL_CACHE_DIR": str(tmp_path)}
    outputs = [subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) for _ in range(2)]
    assert outputs == [f"[('0', 5), ('1', 4)] {compiled}\n" for compiled in (True, False)]
