import itertools
import json
import os
import signal
import subprocess
import sys
import warnings

import pytest

from sparksql.errors import PySparkException
from sparksql.storage import files, journal, local, locks, swap, writers
from sparksql.storage.commit import Placement, Staging, stage_file
from tests.storage import breaking
from tests.storage.breaking import MODES, NEW, OLD, seen, stored, write


def fill(top, names):
    for name in names:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text("old")
    return str(top)


def writer_process(*arguments):
    return subprocess.Popen([sys.executable, "-P", breaking.__file__, *arguments])


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(local, "flush", lambda path: None)


@pytest.fixture
def no_swap(monkeypatch):
    monkeypatch.setattr(local, "exchange", lambda one, other: False)


@pytest.fixture(params=["swap", "journal"])
def system(request):
    if request.param == "journal":
        request.getfixturevalue("no_swap")
    return request.param


@pytest.mark.parametrize("placement", Placement)
def test_a_new_target_gets_its_parents(tmp_path, placement):
    write(tmp_path / "x/y/t", placement, NEW)
    assert stored(f"{tmp_path}/x/y/t") == NEW
    assert os.listdir(tmp_path) == ["x"]
    assert (tmp_path / "x/y/t/_SUCCESS").read_bytes() == b""


@pytest.mark.parametrize("mode", MODES)
def test_a_writer_killed_at_any_step_loses_and_doubles_nothing(tmp_path, system, mode):
    breaking.check_kills(str(tmp_path), mode, is_whole_for_all=system == "swap" and sys.platform == "linux")


@pytest.mark.parametrize("mode", ["append", "overwrite", "dynamic"])
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_write_that_reports_a_failure_has_changed_nothing(tmp_path, system, mode, failure):
    placement, levels, before, written, after = MODES[mode]

    def step(go):
        if next(countdown):
            return go()
        if failure is KeyboardInterrupt:
            go()
        raise failure

    for failing_step in itertools.count():
        countdown, target = itertools.count(failing_step, -1), fill(tmp_path / f"{failing_step}", before)
        try:
            with breaking.at_each_step(step), warnings.catch_warnings(action="ignore"):
                write(target, placement, written, levels)
        except OSError:
            assert stored(target) == before
        except KeyboardInterrupt:
            assert seen(target) in (before, after)
        else:
            assert seen(target) == after
        if next(countdown) >= 0:
            break


@pytest.mark.parametrize(
    ("system", "call", "after"),
    [("swap", "move 1", OLD), ("journal", "move 4", OLD), ("journal", "remove_file 1", NEW)],
    indirect=["system"],
)
def test_the_next_writer_tidies_up_after_a_real_kill(tmp_path, system, call, after):
    target = fill(tmp_path / "t", OLD)
    assert writer_process(target, "overwrite", call, system).wait() == -signal.SIGKILL
    assert (seen(target), len(os.listdir(tmp_path))) == (after, 2)
    write(target, Placement.ADD, {"a=1/b=1/next"})
    assert (stored(target), os.listdir(tmp_path)) == (after | {"a=1/b=1/next"}, ["t"])


def test_writers_in_several_processes_lose_nothing(tmp_path):
    target, systems = f"{tmp_path}/t", {"x": "swap", "y": "swap", "z": "journal"}
    processes = [writer_process(target, "append", *pair) for pair in systems.items()]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert stored(target) == {f"a={a}/{name}-{number}" for a in (1, 2) for name in systems for number in range(5)}


def test_a_write_into_a_partition_outlives_a_write_to_its_table(tmp_path):
    target = fill(tmp_path / "t", OLD)
    with Staging(f"{target}/a=1", Placement.ADD) as inner:
        staged = stage_file(inner.folder, "b=1/inner")
        files.write_whole(staged.path, b"1")
        write(target, Placement.ADD, NEW)
        inner.commit([staged])
    assert stored(target) == OLD | NEW | {"a=1/b=1/inner", "a=1/_SUCCESS"}


@pytest.mark.parametrize("placement", [Placement.REPLACE, Placement.REPLACE_FOLDERS])
def test_a_killed_write_to_a_partition_does_not_come_back(tmp_path, no_swap, placement):
    for step in itertools.count(4):
        target = fill(tmp_path / f"{step}", ["a=1/b=1/old"])
        try:
            with breaking.killed_at(step):
                write(f"{target}/a=1", Placement.REPLACE, {"b=1/killed"})
            break
        except breaking.Killed:
            assert seen(target) in ({"a=1/b=1/old"}, {"a=1/b=1/killed"})
            assert seen(f"{target}/a=1/b=1") == {name.removeprefix("a=1/b=1/") for name in seen(target)}
        with breaking.earlier_writers_dead():
            write(target, placement, {"a=1/b=1/last"})
        assert seen(target) == {"a=1/b=1/last"}


def test_what_another_program_does_during_a_swap_is_kept(tmp_path, monkeypatch):
    target, exchange = fill(tmp_path / "t", OLD), local.exchange

    def late(one, other):
        fill(tmp_path / "t", ["a=1/b=1/late", "a=7/b=1/late"])
        (tmp_path / "t/a=2/b=2/old").unlink()
        return exchange(one, other)

    monkeypatch.setattr(local, "exchange", late)
    write(target, Placement.ADD, NEW)
    assert stored(target) == OLD - {"a=2/b=2/old"} | NEW | {"a=1/b=1/late", "a=7/b=1/late"}


def test_a_huge_table_is_not_linked(tmp_path, monkeypatch):
    target = fill(tmp_path / "t", OLD)
    monkeypatch.setattr(swap, "_MOST_LINKS", 3)
    monkeypatch.setattr(swap, "_LINKS_PER_NEW_FILE", 0)
    monkeypatch.setattr(os, "link", None)
    write(target, Placement.ADD, NEW)
    assert stored(target) == OLD | NEW


def test_a_listing_starts_again_after_a_commit(tmp_path, monkeypatch, system):
    target, list_folder = fill(tmp_path / "t", OLD), files.list_folder
    pending = [lambda: write(target, Placement.REPLACE_FOLDERS, {"a=1/b=1/new", "a=2/b=2/new"})]

    def interrupted(path):
        entries = list_folder(path)
        if path.endswith("a=2/b=2") and pending:
            pending.pop()()
        return entries

    monkeypatch.setattr(files, "list_folder", interrupted)
    assert seen(target) == {"a=1/b=1/new", "a=2/b=1/old", "a=2/b=2/new"}


def test_a_target_that_appears_during_the_write_is_not_touched(tmp_path):
    with pytest.raises(FileExistsError), Staging(str(tmp_path / "t"), Placement.CREATE) as staging:
        fill(tmp_path / "t", OLD)
        staging.commit([])
    assert (stored(f"{tmp_path}/t"), os.listdir(tmp_path)) == (OLD, ["t"])


def test_an_overwrite_keeps_links_and_permissions(tmp_path, system):
    target = fill(tmp_path / "t", OLD)
    fill(tmp_path / "outside", ["kept"])
    (tmp_path / "t/link").symlink_to(tmp_path / "outside")
    (tmp_path / "t").chmod(0o700)
    (tmp_path / "alias").symlink_to(tmp_path / "t")
    write(tmp_path / "alias", Placement.REPLACE, NEW)
    assert (tmp_path / "alias").is_symlink()
    assert (tmp_path / "t").stat().st_mode & 0o777 == 0o700
    assert (stored(target), stored(f"{tmp_path}/outside")) == (NEW, {"kept"})


def test_an_append_keeps_permissions_and_files_of_the_same_name(tmp_path, system):
    target = fill(tmp_path / "t", OLD)
    (tmp_path / "t/a=1").chmod(0o700)
    write(target, Placement.ADD, NEW)
    write(target, Placement.ADD, {"a=1/b=1/old"})
    assert (tmp_path / "t/a=1").stat().st_mode & 0o777 == 0o700
    assert sorted(path.read_text() for path in (tmp_path / "t/a=1/b=1").iterdir()) == ["", "old"]


def test_the_working_folder_is_not_swapped_away(tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path / "t", OLD))
    write(tmp_path / "t", Placement.REPLACE, NEW)
    assert sorted(os.listdir(".")) == ["_SUCCESS", "a=2", "a=3"]


def test_a_file_can_be_overwritten_but_not_appended_to(tmp_path):
    fill(tmp_path, ["t"])
    with pytest.raises(OSError, match="is a file"):
        write(tmp_path / "t", Placement.ADD, NEW)
    write(tmp_path / "t", Placement.REPLACE, NEW)
    assert stored(f"{tmp_path}/t") == NEW


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "later release"),
        ({"removed": ["../outside/kept"]}, "damaged"),
        ({"removed": "a"}, "damaged"),
        ({"removed": ["link/kept"]}, "behind a link"),
    ],
)
def test_a_strange_journal_removes_nothing(tmp_path, change, message):
    target = fill(tmp_path / "t", OLD)
    fill(tmp_path / "outside", ["kept"])
    (tmp_path / "t/link").symlink_to(tmp_path / "outside")
    fields = {"version": 1, "id": "1", "committed": True, "added": [], "removed": []}
    (tmp_path / "t" / journal.JOURNAL).write_text(json.dumps(fields | change))
    with pytest.raises(OSError, match=message):
        write(target, Placement.ADD, NEW)
    assert (tmp_path / "outside/kept").exists()


def test_a_claim_from_another_machine_holds_until_it_lapses(tmp_path, monkeypatch, no_swap):
    target = fill(tmp_path / "t", OLD)
    claim = tmp_path / "t" / f"{locks.CLAIM_PREFIX}{'0' * 12}{writers.new_id()[12:]}"
    claim.touch()
    monkeypatch.setattr(locks, "_PATIENCE_SECONDS", 0)
    with pytest.raises(OSError, match="locked"):
        write(target, Placement.REPLACE, NEW)
    os.utime(claim, (0, 0))
    write(target, Placement.REPLACE, NEW)
    assert stored(target) == NEW


@pytest.mark.parametrize("has_checked", [False, True])
def test_a_writer_that_wakes_after_another_took_over_removes_no_data(tmp_path, monkeypatch, no_swap, has_checked):
    target, check, sleeps = fill(tmp_path / "t", OLD), locks.Claim.check, [1]
    monkeypatch.setattr(locks, "_lock", lambda *_: True)

    def suspended(claim):
        if sleeps and sleeps.pop():
            with breaking.earlier_writers_dead(), monkeypatch.context() as patch:
                patch.setattr("sparksql.storage.commit._remove_leftovers", lambda folder: None)
                write(target, Placement.ADD, {"a=1/b=1/other"})
            if has_checked:
                return
        check(claim)

    monkeypatch.setattr(locks.Claim, "check", suspended)
    with pytest.raises((OSError, PySparkException), match="lapsed"):
        write(target, Placement.REPLACE, NEW)
    assert seen(target) == OLD | {"a=1/b=1/other"}
    write(target, Placement.ADD, set())
    assert stored(target) == OLD | {"a=1/b=1/other"}
