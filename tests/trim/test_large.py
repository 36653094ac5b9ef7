import pytest
from support.trimming import handle_of, holds, source, text_of

LOG = [f"2026-01-02 03:04:05 INFO request {n} served in {n % 17} ms" for n in range(900)]
FAILURE = "2026-01-02 03:04:06 ERROR the database is gone"


@pytest.mark.parametrize("code", [0, 1])
def test_a_large_log_is_folded_to_its_failure_and_is_not_remembered(agent, session, code):
    reply = agent.run("./serve", lines := [*LOG[:450], FAILURE, *LOG[450:]], code)
    assert FAILURE in reply and len(reply) < 8000 and LOG[200] not in reply
    assert LOG[200] in session.expand(handle_of(reply), "L201").text
    assert holds(agent.run("./serve --again | head -20", lines[190:210]), lines[190:210])


def test_the_clients_saved_copy_is_folded_in_place_of_its_preview(agent, write):
    saved = write("saved.txt", text_of([*LOG, FAILURE]).encode("utf-16"))
    assert FAILURE in agent.run("./serve", LOG[:20], 1, saved_output=str(saved))


@pytest.mark.parametrize("command", ["cat serve.log", "./serve | tail -900", "git diff"])
def test_what_was_asked_for_line_by_line_is_not_folded(agent, command):
    assert agent.run(command, LOG) == text_of(LOG)


def test_text_of_no_known_kind_is_folded_only_where_a_client_would_cut_it(agent):
    prose = [f"Reviewer {n} thinks that {line.strip()} deserves another look" for n, line in enumerate(source(500))]
    assert agent.run("./comments", prose[:200]) == text_of(prose[:200])
    assert len(agent.run("./comments --all", prose[::-1])) < 10_000


def test_a_large_search_keeps_the_first_matches_of_every_file(agent, session):
    found = [f"src/{name}.py:{n * 2}:{line}" for name in "abc" for n, line in enumerate(source(200), 1)]
    reply = agent.search([*found, "src/rare.py:7:the one"])
    assert len(reply) < 9000 and reply.count("more matches") == 3 and "~ src/rare.py\n7\tthe one" in reply
    assert found[-1] in session.expand(handle_of(reply), "L600").text


def test_a_search_with_context_is_a_read(agent):
    lines = source(400)
    assert holds(
        agent.search([f"src/a.py{':1:' if n == 1 else f'-{n}-'}{line}" for n, line in enumerate(lines, 1)]), lines
    )


def test_a_huge_listing_is_summed_by_folder(agent):
    reply = agent.run("find . -type f", [f"./pkg{n % 30}/module_number_{n}.py" for n in range(5000)])
    assert "5000 files" in reply and "pkg29/" in reply and len(reply) < 10_000


def test_matches_in_very_many_files_become_an_index(agent):
    reply = agent.search([f"pkg{n % 30}/module_{n}.py:7:total = {n}" for n in range(900)])
    assert "900 matching lines in 900 files" in reply and "pkg29/" in reply and ":7:total = " in reply
