import json

import pytest
from support.client_files import place

from skimfold.core.errors import SettingsError
from skimfold.store.home import Home
from skimfold.store.settings import load_settings


@pytest.fixture
def load(state, work):
    def load(content, **options):
        place(state / "config.json", content)
        return load_settings(Home(state), work, **options)

    return load


def test_a_later_file_overrides_a_switch_and_adds_to_a_denial(load, state):
    place(state / "profiles/work.json", {"paths.deny": ["*.pem"], "run": {"enabled": False}})
    values = load({"paths": {"deny": ["*.key"]}, "run.enabled": True}, profile="work").values
    assert values == {"paths.deny": ["*.key", "*.pem"], "run.enabled": False}


def test_the_working_folders_file_counts_only_when_allowed(load, write, monkeypatch):
    write("skimfold.json", json.dumps({"run": {"enabled": True}}))
    assert load({}).values == {} and load({}, allow_cwd=True).values == {"run.enabled": True}
    monkeypatch.setenv("SKIM_ALLOW_CWD", "off")
    assert load({}).values == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_as_an_editor_saved_it(load, encoding):
    text = '{\r\n  // keys\r\n  "paths": {"deny": ["clés/**",],},\r\n}\r\n'
    assert load(text.encode(encoding)).denied_paths == ["clés/**"]


@pytest.mark.parametrize(
    "text", ['{"path": {"deny": ["*.pem"]}}', '{"paths": {"deny": ["*.pem"]}, "paths": {"deny": []}}']
)
def test_a_denial_under_a_misspelt_or_repeated_key_still_holds(load, text):
    assert load(text).denied_paths == ["*.pem"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{\n"paths": {\n"deny": "*.pem"}}', "line 3: paths.deny must be a list of globs"),
        ('{"paths": {"denny": []}}', "paths.denny is not a setting"),
        ('{\n"run": {"enabled": yes}}', "line 2: not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"version": 99}', "from a newer skimfold"),
    ],
)
def test_a_fault_is_named_with_its_line(load, text, said):
    with pytest.raises(SettingsError, match=said):
        load(text)


@pytest.mark.parametrize(("profile", "said"), [("../config", "not a profile name"), ("absent", "Cannot read")])
def test_a_profile_must_be_one_that_exists(load, profile, said):
    with pytest.raises(SettingsError, match=said):
        load({}, profile=profile)
