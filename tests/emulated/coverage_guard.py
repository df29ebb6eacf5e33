"""A pytest plugin that fails the run unless it met exactly the expected back ends, and ran every
cipher in every mode, both ways, on each of them."""

import itertools

import pytest

from ltbulk import _native


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--backends", required=True, help="exactly those to expect, fastest first")


def pytest_configure(config: pytest.Config) -> None:
    expected, found = config.getoption("backends").split(), list(_native.USABLE_BACKENDS)
    if found != expected:
        raise pytest.UsageError(f"expected the back ends {expected}, found {found}")
    config.pluginmanager.register(Guard())


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("real_kernel"):
        pytest.skip("QEMU ignores RLIMIT_AS, and cannot start threads in a forked child")


def all_work() -> set[tuple[str, str, int, bool]]:
    return {
        (backend, cipher.name, mode.place, decrypt)
        for backend, cipher in itertools.product(_native.USABLE_BACKENDS, _native.CIPHERS)
        for mode in cipher.modes.values()
        for decrypt in (False, True)
    }


class Guard:
    """Notes what reaches C, since a test's name does not show that it ran."""

    def __init__(self) -> None:
        self.missing = all_work()
        run, backends = _native.Job.run, list(_native.BACKENDS)

        def noting_run(job: _native.Job, *arguments: object) -> int:
            fields = job._job
            cipher = _native.CIPHERS[fields.cipher].name
            self.missing.discard((backends[fields.backend], cipher, fields.mode, fields.decrypt))
            return run(job, *arguments)

        _native.Job.run = noting_run

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.missing:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for work in sorted(self.missing):
            terminalreporter.line("never run: {} {} mode={} decrypt={}".format(*work), red=True)
