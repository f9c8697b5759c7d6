import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus():
    """The folder of public circuits and tables."""
    if not os.environ.get("CIRCUITSIM_CORPUS"):
        pytest.skip("CIRCUITSIM_CORPUS is not set")
    return Path(os.environ["CIRCUITSIM_CORPUS"])


@pytest.fixture
def write(tmp_path):
    """write("a.circ", text) saves a file in the test's folder and gives its path."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def cli():
    """cli("run", path) runs a command in this process and gives click's Result."""
    from click.testing import CliRunner

    from circuitsim.cli import commands

    return lambda *arguments: CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
