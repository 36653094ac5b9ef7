import pytest

from skimfold.core.masking import mask_command


@pytest.mark.parametrize(
    "command",
    [
        "cat > .env <<'EOF'\nhunter2\nEOF",
        "psql <<< hunter2",
        "@'\nhunter2\n'@ | Set-Content .env",
        "DB=hunter2 make deploy",
        'export A=\'x hunter2\' B="y \\" hunter2"',
        "A=$(printf hunter2) B=(x hunter2) make",
        "$env:DB = 'hunter2'; npm start",
        "$db='hunter2'",
        "set DB=hunter2&& npm start",
        "setx DB hunter2",
        "echo hunter2 | docker login --password-stdin",
        "'hunter2' | Out-File key.txt",
        "tool --password hunter2",
        "tool --db-pass=hunter2",
        "mysql -uroot -phunter2 shop",
        "sshpass -p hunter2 ssh host",
        "docker login -u kim -p hunter2",
        "curl -su kim:hunter2 example.org",
        "curl example.org -H 'Authorization: Bearer hunter2'",
        "http example.org 'X-Api-Key: hunter2'",
        "http example.org X-Api-Key:hunter2",
        "git clone https://kim:hunter2@example.org/shop.git",
        "psql postgres://kim:a/hunter2@db/shop",
        "wget 'https://example.org/file?sig=hunter2&x=1'",
        "aws configure set aws_secret_access_key hunter2",
        "gh secret set DB --body hunter2",
        "python -c \"connect('hunter2')\"",
        "python -c 'unclosed hunter2",
        "deploy ghp_hunter2abcdefghijklmnopqrstuvwxyz",
        "run --name \\\n  x --token \\\n  hunter2",
        "x" * 3000 + " hunter2",
    ],
    ids=lambda command: command[:40],
)
def test_no_secret_is_left(command):
    assert "hunter2" not in mask_command(command)


@pytest.mark.parametrize(
    "text",
    [
        "src/auth/session_keys.py",
        "C:\\Users\\Kim Lee\\shop\\tokens.cs",
        "pytest tests/test_auth.py -x 2>&1 | tail -20",
        "mkdir -p build && cd build; grep -rn 'total' .",
        "github__create_issue",
    ],
)
def test_paths_and_plain_commands_stay(text):
    assert mask_command(text) == text


def test_the_shape_of_a_command_stays():
    assert mask_command("CI=1 make deploy --token abc | tee log") == "CI=*** make deploy --token *** | tee log"
