import pytest
from click.testing import CliRunner

from callgate.cli import main


@pytest.fixture
def callgate_here():
    """Runs a command in this process, and gives its standard output."""

    def run(*arguments, statuses=(0,)):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code in statuses, result.output
        return result.stdout

    return run
