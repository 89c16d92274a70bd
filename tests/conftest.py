import signal
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

import marl  # noqa: F401 (it turns off telemetry before a test can import onnxruntime)


def pytest_sessionstart():
    """Tests send these signals, which `nohup` or `&` would have left ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_runtest_setup(item):
    """Without Flatland the rail tests skip, unless `-m` asks for them: then they fail."""
    asked = "rail" in item.config.option.markexpr
    if item.get_closest_marker("rail") and not (asked or find_spec("flatland")):
        pytest.skip("needs the rail extra")


@pytest.fixture
def toy(tmp_path):
    """The path of a config that trains in a second."""
    from toys import toy_config

    return toy_config(tmp_path)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run `marl ARGS` in this process, in an empty folder."""
    from marl.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["marl", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ending.value.code, out=out, err=err)

    return run


@pytest.fixture
def stand_in():
    """A stand-in for a GPU, which counts launches and waits."""
    import stand_in_gpu

    with stand_in_gpu.installed() as card:
        yield card
