import subprocess

import pytest

from skimfold.core.roles import holds_secrets
from skimfold.repo.walk import Tree


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def listed(folder):
    return sorted(Tree.named(folder).files(100, lambda: None)[0])


@pytest.fixture
def checkout(write):
    top = write(".gitignore", "build/\n*.gen.c\n").parent
    for name in ("main.c", "table.gen.c", "build/rules.py", "build/deep/gone.py"):
        write(name, "def link_rules(): pass\n")
    git(top, "init")
    git(top, "add", "--force", ".")
    write("build/output.py", "def link_rules(): pass\n")
    (top / "build/deep/gone.py").unlink()
    return top


def test_a_file_that_git_tracks_is_listed_though_ignored(checkout, session):
    assert listed(checkout) == [".gitignore", "build/rules.py", "main.c", "table.gen.c"]
    assert listed(checkout / "build") == ["output.py", "rules.py"]
    assert "build/rules.py" in session.repo(query="link_rules").text


def test_an_ignore_file_of_search_tools_still_hides_a_tracked_file(checkout, write):
    write(".ignore", "build/\n")
    assert listed(checkout) == [".gitignore", ".ignore", "main.c", "table.gen.c"]


def test_a_tracked_folder_that_became_a_link_is_not_followed(checkout, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "gone.py").write_text("x = 1\n", encoding="utf-8")
    (checkout / "build/deep").rmdir()
    try:
        (checkout / "build/deep").symlink_to(outside, target_is_directory=True)
    except OSError:
        pytest.skip("this account cannot make links")
    assert "build/deep/gone.py" not in listed(checkout)


def test_listing_runs_no_program_that_the_checkout_names(checkout):
    git(checkout, "config", "core.fsmonitor", "echo > monitored")
    assert "build/rules.py" in listed(checkout)
    assert not (checkout / "monitored").exists()


def test_a_broken_checkout_is_listed_by_its_rules(checkout):
    (checkout / ".git/index").write_bytes(b"broken")
    assert listed(checkout) == [".gitignore", "main.c"]


SECRETS = ".env api/.env.production PROD.ENV keys/id_rsa id_ed25519_work tls/site.key a/.ssh/deploy .aws/credentials"
MORE_SECRETS = ".npmrc config/secrets.yml secrets.prod.json client_secret_12.json infra/terraform.tfstate .kube/config"
KEYS = "ci/deploy_key github_rsa ssh_host_ed25519_key"
NO_SECRETS = ".env.example .env.local.sample id_rsa.pub secrets.py credentials.go env.d.ts docs/secrets.md key.c config"


def test_secret_files_are_told_from_their_templates_and_from_code_about_secrets():
    assert [path for path in f"{SECRETS} {MORE_SECRETS} {KEYS}".split() if not holds_secrets(path)] == []
    assert list(filter(holds_secrets, NO_SECRETS.split())) == []


def test_a_folder_of_keys_stays_unread_when_it_is_the_path(session, write):
    write(".ssh/work", "swordfish\n")
    assert session.repo(".ssh", "swordfish work").text.endswith("holds secrets, not indexed: .ssh/work\n")


@pytest.mark.parametrize("query", ["", "database password swordfish", ".env", "id_rsa"])
def test_secrets_are_at_most_named_and_never_stored(session, write, state, query):
    write(".env", "DATABASE_PASSWORD=swordfish42\n")
    write("deploy/id_rsa", "database swordfish42\n")
    write("app.py", "def connect(database): pass\n")
    reply = session.repo(query=query).text
    assert "swordfish42" not in reply
    assert ("holds secrets" in reply) == ("swordfish" not in query)
    assert not any(b"swordfish42" in file.read_bytes() for file in state.rglob("*") if file.is_file())
    assert "swordfish42" in session.open(".env").text
