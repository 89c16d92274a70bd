import pytest

from marl.logs.reading import read_log


@pytest.fixture
def read(tmp_path):
    def read(text, positions=None, **options):
        path, other = tmp_path / "log.csv", tmp_path / "positions"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        other.write_text(positions or "")
        return read_log(path, positions=positions and other, **options)

    return read


@pytest.fixture
def read_table(read):
    return lambda table, **options: read(table.to_csv(index=False), **options)
