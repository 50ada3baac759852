import os
import threading

import pytest

from sparksql.storage import files, local

SIZE = 2 << 20


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_bytes(b"x" * SIZE)
    return str(tmp_path / "file")


@pytest.mark.parametrize("mapped", [True, False])
def test_a_file_that_was_cut_is_not_read(path, mapped):
    with files.InputFile(path, mapped) as file:
        os.truncate(path, 10)
        with pytest.raises(OSError, match="changed"), file.reading():
            file.data.read_at(10, SIZE - 10)


def test_cutting_a_mapped_file_waits_for_the_read(path):
    with open(path, "rb") as probe:
        if not local.can_lease(probe.fileno()):
            pytest.skip("this file system grants no leases, so files are not mapped")
    cutter = threading.Thread(target=os.truncate, args=(path, 0))
    with files.InputFile(path, mapped=True) as file, file.reading():
        cutter.start()
        cutter.join(0.05)
        assert file.data.read_at(3, SIZE - 3) == b"xxx"
    cutter.join()
    assert os.path.getsize(path) == 0


def test_a_file_that_is_open_for_writing_is_read_without_a_map(path):
    with open(path, "ab"), files.InputFile(path, mapped=True) as file, file.reading():
        assert file.data.read_at(3, 0) == b"xxx"
