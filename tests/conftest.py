from pathlib import Path

import fake_compiler
import pytest
from versions import IS_OLD_RUNTIME, known_fault

from graphedit.cli.main import run
from graphedit.session.check.worker import Worker
from graphedit.targets.compilers.backend import BACKENDS, Backend


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := known_fault(item.name):
            item.add_marker(pytest.mark.xfail(reason=reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """The oracle cannot judge a model that an older onnxruntime cannot load. With the pinned one, that fails."""
    try:
        return (yield)
    except Exception as error:
        cannot_load = type(error).__name__ == "NotImplemented" or "parse data from external tensors" in str(error)
        if IS_OLD_RUNTIME and cannot_load:
            pytest.skip("this onnxruntime cannot load the model")
        raise


@pytest.fixture(scope="session")
def worker():
    shared = Worker()
    yield shared
    shared.close()


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    """Journals go to the test's own folder, and the user's terminal settings do not count."""
    monkeypatch.setattr("platformdirs.user_state_path", lambda name: tmp_path / "state" / name)
    for name in ("NO_COLOR", "FORCE_COLOR", "TEXTUAL_THEME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture
def cli(capsys):
    """Run a command line in this process. Gives the exit code, stdout and stderr."""

    def cli(*arguments):
        code = run([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return cli


@pytest.fixture(scope="module")
def fake_backend():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(fake_compiler.__file__).parent))
        patch.setitem(BACKENDS, "fake", backend := Backend("the fake compiler", "fake_compiler", tolerance=0.01))
        yield backend


@pytest.fixture
def fake_target(fake_backend, tmp_path):
    (path := tmp_path / "fake.toml").write_text(fake_compiler.TARGET)
    return str(path)
