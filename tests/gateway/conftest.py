import pytest

from skimfold.cli.parser import build_parser


@pytest.fixture
def log(tmp_path):
    return tmp_path / "upstream.log"


@pytest.fixture
def command(capsys):
    """Runs a command in this process, and gives its exit code and output. An error is raised, not printed."""

    def command(*arguments):
        options = build_parser().parse_args(list(map(str, arguments)))
        code = options.handler(options)
        return code, "".join(capsys.readouterr())

    return command
