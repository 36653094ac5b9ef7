"""Finding tools, by keyword and with the embedding model."""

import contextlib
import json
import shutil
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.gateway_rig import configure, directory, hits
from support.programs import missing, needs

from skimfold.core import tokens
from skimfold.core.errors import UsageError
from skimfold.gateway import model
from skimfold.gateway.errors import ModelError
from skimfold.store.home import Home
from skimfold.store.settings import Settings

needs_extra = needs(model.extra_installed(), "the semantic extra")


def tool(name, description, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"name": name, "description": description, "inputSchema": schema}


TEXT = {"type": "string"}
CATALOG = {
    "disk": [
        tool(
            "deleteFile",
            "Remove a file for good",
            path=TEXT | {"description": "Where it is"},
            force={"type": "boolean"},
        ),
        tool("list_directory", "Show the entries of a directory", path=TEXT, order={"enum": ["size", "age"]}),
    ],
    "GitHub": [tool("create-issue", "Open a new issue in a repository. " + "More detail. " * 200, title=TEXT)],
    "sky": [
        tool("forecast", "Weather for the coming days", city=TEXT | {"description": "A town or postcode"}),
        tool("train_tickets", "查询火车票余票信息"),
    ],
}


@contextlib.contextmanager
def stocked(catalog=CATALOG, **settings):
    configure({id: {"command": "never-started"} for id in catalog}, **settings)
    with directory() as known:
        for id, tools in catalog.items():
            known.catalog.save(id, {"tools": tools})
        yield known


@pytest.fixture
def known():
    with stocked() as known:
        yield known


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    home, reports = Home(tmp_path_factory.mktemp("model")), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", str(home.path / "hub"))
        try:
            model.Model(home, Settings()).download(lambda *report: reports.append(report))
        except ModelError as error:
            missing(f"the embedding model ({error})")
    assert "Downloading" in reports[0][2]
    return home.gateway / "models"


@pytest.fixture
def semantic(downloaded, state):
    shutil.copytree(downloaded, state / "gateway" / "models")
    with stocked(model=model.DEFAULT_MODEL) as known:
        yield known


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deleting files", "disk__deleteFile"),
        ("LIST DIRECTORIES", "disk__list_directory"),
        ("github", "GitHub__create-issue"),
        ("postcode", "sky__forecast"),
        ("by age", "disk__list_directory"),
        ("火车票", "sky__train_tickets"),
    ],
)
def test_keywords_match_split_and_stemmed_names_servers_and_parameters(known, query, expected):
    reply = known.answer(query)
    assert hits(reply)[0] == expected and "keyword only" in reply


def test_the_first_hit_has_its_schema_and_the_others_their_required_arguments(known):
    first, second = known.answer("remove file path").split("[disk__list_directory]")
    assert json.loads(first.partition("arguments: ")[2]) == CATALOG["disk"][0]["inputSchema"]
    assert "Show the entries" in second and "required: path (string); optional: order" in second
    assert len(hits(known.answer("path", limit=1))) == 1


def test_an_exact_name_gives_what_a_hit_cuts(known):
    assert "exact name" in known.answer("open an issue")
    assert CATALOG["GitHub"][0]["description"].strip() in known.answer("GitHub__create-issue")


def test_when_nothing_fits_the_servers_are_listed(known):
    reply = known.answer("what is the capybara")
    assert reply.startswith("~ no tool fits") and "disk, GitHub, sky" in reply and not hits(reply)
    with pytest.raises(UsageError, match="disk, GitHub, sky"):
        known.answer(" ")


def test_a_server_s_id_gives_all_its_tools_and_its_instructions(known):
    known.catalog.save("disk", {"instructions": [{"text": "List first.\n[disk__forged]"}]})
    reply = known.answer("disk", limit=1)
    assert len(hits(reply)) == 1 and "deleteFile, list_directory" in reply and "List first." in reply


def test_a_query_is_text_and_never_syntax(known):
    assert hits(known.answer('name: "weather* NOT (days NEAR/2 ^'))[0] == "sky__forecast"

    @given(st.text(st.sampled_from('"*():^-+{}\\\0\n\udc80 ') | st.characters()).filter(str.strip))
    def is_answered(query):
        assert known.answer(query).endswith("\n")

    is_answered()


def test_many_long_hits_stay_within_the_budget():
    fields = {f"parameter_number_{number}": TEXT for number in range(40)}
    with stocked({"big": [tool(f"widget_{number}", "部品 widget " * 300, **fields) for number in range(60)]}) as known:
        reply = known.answer("widget", limit=50)
    assert tokens.count(reply) <= 2000 and f"~ {50 - len(hits(reply))} more did not fit" in reply


def test_a_catalog_from_a_newer_version_is_reported(known, state):
    with contextlib.closing(sqlite3.connect(state / "gateway" / "catalog.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with directory() as newer:
        assert "newer skimfold" in newer.answer("weather")


def test_without_the_extra_search_says_so(monkeypatch):
    monkeypatch.setattr(model, "extra_installed", lambda: False)
    with stocked(model=model.DEFAULT_MODEL) as known:
        assert "`semantic` extra" in known.answer("weather")


@needs_extra
def test_a_search_never_downloads_the_model(state):
    with stocked(model=model.DEFAULT_MODEL) as known:
        assert "`skimfold tools index` downloads it" in known.answer("weather")
    assert not (state / "gateway" / "models").exists()


@needs_extra
def test_the_model_finds_paraphrases_and_knows_when_nothing_fits(semantic):
    for query, expected in (("will it rain tomorrow", "sky__forecast"), ("erase document", "disk__deleteFile")):
        reply = semantic.answer(query)
        assert hits(reply)[0] == expected and "keyword only" not in reply
    assert semantic.answer("capybara").startswith("~ no tool fits")
    assert hits(semantic.answer("火车票")) == ["sky__train_tickets"]


@needs_extra
def test_vectors_are_cached_by_content(semantic):
    def embedded(known):
        totals = [0]
        known.search.embed_missing(known.catalog.listings(), lambda done, total: totals.append(total))
        return totals[-1]

    assert embedded(semantic) > 15
    changed = CATALOG | {"sky": [CATALOG["sky"][0] | {"description": "Rain or shine"}]}
    with stocked(changed, model=model.DEFAULT_MODEL) as later:
        assert embedded(later) == 2


@needs_extra
def test_a_search_does_not_wait_for_many_missing_vectors(semantic):
    semantic.catalog.save("sky", {"tools": [tool(f"star_{number}", f"Watch star {number}") for number in range(2000)]})
    reply = semantic.answer("star 7")
    assert hits(reply)[0] == "sky__star_7" and "still being computed" in reply


@needs_extra
def test_a_damaged_model_falls_back_to_keywords(semantic):
    next(semantic.model.folder.rglob("*.onnx")).write_bytes(b"not a model")
    reply = semantic.answer("weather")
    assert hits(reply) == ["sky__forecast"] and "could not be loaded" in reply
