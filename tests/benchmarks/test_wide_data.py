import pyarrow.parquet as pq

from benchmarks import wide_data


def test_tables_are_repeatable_and_their_keys_unique_across_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(wide_data, "_ROW_GROUP", 300)

    def tables(folder):
        folder.mkdir()
        wide_data.write_tables(folder, 0.0001)
        return {path.stem: pq.ParquetFile(path).read() for path in folder.iterdir()}

    first = tables(tmp_path / "first")
    assert first == tables(tmp_path / "second")
    assert sorted(first["big"]["id"].to_pylist()) == list(range(1000))
    assert set(first["visits"]["user_id"].to_pylist()) <= set(first["users"]["user_id"].to_pylist())
    assert all(len(dict(pairs)) == len(pairs) for pairs in first["baskets"]["extras"].to_pylist())
