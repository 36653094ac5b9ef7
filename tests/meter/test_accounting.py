"""Real calls, with the ledger's figures checked against counts made here."""

import gzip

import pytest

import skimfold
from skimfold.core import tokens


def functions(count):
    return "".join(f"def step_{n}(total):\n" + f"    total = total * {n} + len(str(total))\n" * 9 for n in range(count))


@pytest.fixture(autouse=True)
def _exact_counts():
    tokens.warm()


def test_a_file_counts_once_and_every_reply_counts(session, write, figures):
    write("steps.py", functions(20))
    replies = [session.open("steps.py"), session.open("./steps.py")]
    replies += [session.expand(replies[0].handle, "step_7"), session.search(replies[0].handle, "* 12")]
    replies.append(session.expand("steps.py", "L1-40"))
    assert figures()["tokens_in"] == tokens.count(functions(20))
    assert figures()["tokens_out"] == sum(tokens.count(reply.text) for reply in replies)


def test_a_search_for_uses_counts_what_grep_would_print_of_them(session, write, figures):
    write("tax.py", "def levy(net):\n    return net\n\n\n# levy\nprint(levy(1))\n")
    session.find("levy")
    session.find("absent")
    assert figures()["tokens_in"] == tokens.count("tax.py:1:def levy(net):\ntax.py:6:print(levy(1))\n")


def test_an_edit_does_not_make_a_file_count_again(session, write, figures):
    write("steps.py", functions(20))
    session.patch(session.open("steps.py").handle, "L2", "    total = 0\n")
    session.open("steps.py")
    assert figures()["tokens_in"] == tokens.count(functions(20))


def test_a_file_counts_again_in_another_session(session, write, figures):
    write("steps.py", functions(20))
    session.open("steps.py")
    with skimfold.Session() as other:
        other.open("steps.py")
    assert figures()["tokens_in"] == 2 * tokens.count(functions(20))


@pytest.mark.parametrize("count", [1, 150])
def test_a_file_that_comes_whole_is_a_loss(session, write, figures, count):
    write("steps.py", functions(count))
    assert functions(count) in session.open("steps.py", budget=25_000).text
    assert -30 < figures()["tokens_saved"] < 0


def test_a_range_of_a_path_counts_alone(session, write, figures):
    write("steps.py", functions(2000))
    session.expand("steps.py", "L1-10")
    assert figures()["tokens_in"] == tokens.count(functions(1))
    assert figures()["tokens_saved"] < 0


def test_a_long_line_that_was_counted_is_not_counted_again_with_its_file(session, write, figures):
    text = "word " * 1400 + "\n" + "short\n" * 500
    write("notes.txt", text)
    session.expand("notes.txt", "L1")
    session.open("notes.txt")
    assert figures()["tokens_in"] == tokens.count(text)


@pytest.mark.parametrize("count", [300, 3000])
def test_a_read_counts_no_more_than_a_client_shows(session, write, figures, count):
    write("steps.txt", functions(count))
    session.expand("steps.txt", ["L1-1500", "L1501-"])
    session.open("steps.txt")
    assert figures()["tokens_in"] == 25_000


def test_output_counts_its_first_30_000_characters(session, figures):
    output = "a plain line of words\n" * 2000 + "".join(f"{n:x}-{n * n}\n" for n in range(50_000))
    session.fold(output)
    assert figures()["tokens_in"] == tokens.count(output[:30_000])


def test_a_gzip_file_counts_as_the_command_that_would_unpack_it(session, write, figures):
    write("steps.txt.gz", gzip.compress(functions(300).encode()))
    session.open("steps.txt.gz")
    assert figures()["tokens_in"] == tokens.count(functions(300)[:30_000])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_large_folded_file_is_sampled_closely_in_any_encoding(session, write, figures, encoding):
    write("steps.py", functions(80).encode(encoding))
    session.open("steps.py")
    assert figures()["tokens_in"] == pytest.approx(tokens.count(functions(80)), rel=0.03)
    assert figures()["estimated"] == 1


def test_empty_input_and_errors_only_cost(session, write, figures):
    write("empty.txt", "")
    replies = [session.open("empty.txt").text, session.fold("").text]
    with pytest.raises(skimfold.SkimError) as error:
        session.open("missing.txt")
    assert figures()["tokens_saved"] == -sum(map(tokens.count, [*replies, str(error.value)]))
    assert figures()["errors"] == 1


def test_output_that_is_printed_again_counts_again(session, write, figures):
    output = "a plain line of words\n" * 1000
    session.fold(output)
    session.fold(output)
    assert figures()["tokens_in"] == 2 * tokens.count(output)
    write("steps.py", functions(3))
    session.grep("step_")
    once = figures()["tokens_in"]
    session.grep("step_")
    assert figures()["tokens_in"] - once == once - 2 * tokens.count(output) > 0


def test_no_secret_of_a_command_is_in_the_ledger_or_its_log(session, state, work, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(state / "ledger.jsonl"))
    session.run("git -c db.url=hunter2 --version")
    with pytest.raises(skimfold.SkimError):
        session.run("cat <<EOF\nhunter2\nEOF", cwd="missing")
    kept = [path.read_bytes() for path in state.glob("ledger*")]
    assert sum(b"git" in data for data in kept) >= 2 and not any(b"hunter2" in data for data in kept)
