import itertools
import os
import shutil
from pathlib import Path

import pytest

from sparksql.errors import PySparkException
from sparksql.storage import files, local
from sparksql.storage.commit import Placement, Staging, stage_file

OLD = {"t/a=1/old": "1", "t/a=2/old": "2", "t/_SUCCESS": ""}
NEW = {"t/a=2/new": "new", "t/a=3/new": "new", "t/_SUCCESS": ""}
AFTER = {
    Placement.ADD: OLD | NEW,
    Placement.REPLACE: NEW,
    Placement.REPLACE_FOLDERS: {"t/a=1/old": "1"} | NEW,
}


def contents(top):
    """Files with their text, and empty folders."""
    found = [path for path in top.rglob("*") if path.is_file() or not any(path.iterdir())]
    return {str(path.relative_to(top)): path.read_text() if path.is_file() else None for path in found}


def fill(top, texts):
    for name, text in texts.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def write(target, placement):
    with Staging(str(target), placement) as staging:
        abandoned, *staged = [stage_file(staging.folder, name) for name in ("a=9/retried", "a=2/new", "a=3/new")]
        for file in (abandoned, *staged):
            Path(file.path).write_text("new")
        staging.commit(staged)


@pytest.fixture(params=["swap", "two moves", "contents only"])
def system(request, monkeypatch):
    if request.param == "two moves":
        monkeypatch.setattr(local, "exchange", lambda one, other: False)
    elif request.param == "contents only":
        monkeypatch.setattr(os.path, "ismount", lambda path: True)


@pytest.mark.parametrize("placement", Placement)
def test_a_new_target_gets_its_parents(tmp_path, placement):
    write(tmp_path / "x/y/t", placement)
    assert contents(tmp_path / "x/y") == NEW
    assert os.listdir(tmp_path) == ["x"]


@pytest.mark.parametrize("placement", AFTER)
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_at_any_step_leaves_the_old_data(tmp_path, monkeypatch, system, placement, failure):
    def failing(real):
        def step(source, target):
            if not target.endswith("-done") and next(countdown) == 0:
                if failure is KeyboardInterrupt:
                    real(source, target)
                raise failure
            return real(source, target)

        return step

    monkeypatch.setattr(local, "flush", lambda path: None)
    monkeypatch.setattr(files, "move", failing(files.move))
    monkeypatch.setattr(local, "exchange", failing(local.exchange))
    for failing_step in itertools.count():
        countdown = itertools.count(failing_step, -1)
        shutil.rmtree(tmp_path / "t", ignore_errors=True)
        fill(tmp_path, OLD)
        try:
            write(tmp_path / "t", placement)
            break
        except failure:
            assert contents(tmp_path) == OLD
    assert failing_step > 2
    assert contents(tmp_path) == AFTER[placement]


def test_old_data_that_cannot_be_put_back_is_kept(tmp_path, monkeypatch):
    fill(tmp_path, OLD)
    move = files.move

    def refuse_the_target(source, target):
        if target == str(tmp_path / "t"):
            raise OSError("no way")
        move(source, target)

    monkeypatch.setattr(local, "exchange", lambda one, other: False)
    monkeypatch.setattr(files, "move", refuse_the_target)
    with pytest.raises(PySparkException, match="FAILED_RESTORE_PATH"):
        write(tmp_path / "t", Placement.REPLACE)
    assert sorted(path.read_text() for path in tmp_path.rglob("old") if path.is_file()) == ["1", "2"]


def test_a_target_that_appears_during_the_write_is_not_touched(tmp_path):
    with pytest.raises(FileExistsError), Staging(str(tmp_path / "t"), Placement.CREATE) as staging:
        fill(tmp_path, OLD)
        staging.commit([])
    assert contents(tmp_path) == OLD


def test_an_overwrite_keeps_links_and_permissions(tmp_path):
    fill(tmp_path, OLD | {"outside/kept": "kept"})
    (tmp_path / "t/link").symlink_to(tmp_path / "outside")
    (tmp_path / "t").chmod(0o700)
    (tmp_path / "alias").symlink_to(tmp_path / "t")
    write(tmp_path / "alias", Placement.REPLACE)
    assert (tmp_path / "alias").is_symlink()
    assert (tmp_path / "t").stat().st_mode & 0o777 == 0o700
    assert contents(tmp_path) == NEW | {"outside/kept": "kept"}


def test_a_file_can_be_overwritten_but_not_appended_to(tmp_path):
    fill(tmp_path, {"t": "a file"})
    with pytest.raises(OSError, match="is a file"):
        write(tmp_path / "t", Placement.ADD)
    write(tmp_path / "t", Placement.REPLACE)
    assert contents(tmp_path) == NEW
