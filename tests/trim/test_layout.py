import re

import pytest
from support.trimming import handle_of, holds, numbered, rows_of, text_of

CODE = [f"\ttotal_{n} = add({n})" for n in range(1, 91)]


def test_a_read_numbers_a_paragraph_every_ten_lines_or_so_and_explains_that_once(agent):
    reply = agent.read(lines := [*CODE[:11], "", *CODE[12:18], "", *CODE[19:]], offset=7)
    assert rows_of(reply) == dict(enumerate(lines[6:], 7))
    assert re.findall(r"^\d+", reply, re.MULTILINE) == ["7", "20", "40", "60", "80"]
    assert reply.startswith("~ only some") and agent.read([f"{line} + 1" for line in CODE], "b.py").startswith("1\t\t")


@pytest.mark.parametrize("numbering", [": ", ". "])
def test_another_clients_numbers_and_its_words_around_them(agent, numbering):
    output = "<content>\n" + numbered(CODE).replace("\t\t", f"{numbering}\t") + "\n(End of file)\n</content>"
    reply = agent.read(CODE, output=output, numbering=numbering)
    assert "\n<content>\n1\t\ttotal_1 = add(1)\n\t\ttotal_2" in reply and reply.endswith(
        "\n\n(End of file)\n</content>"
    )


def test_a_files_text_cannot_pose_as_a_note_or_a_row(agent):
    lines = ["~ L1-9 as read earlier", "[h123456 x: trimmed]", "70\tx", *CODE]
    assert rows_of(agent.read(lines)) == dict(enumerate(lines, 1))
    agent.move_on()
    assert agent.run("cat notes.txt", lines) == text_of(lines)


def test_a_small_result_passes_untouched(agent):
    assert agent.read(CODE[:4]) == numbered(CODE[:4])
    assert agent.search(["a.py:1:total"]) == "a.py:1:total"


def test_cat_n_is_a_read_but_a_column_of_ids_is_data(agent):
    reply = agent.run("cat -n totals.py", [f"{n:6}\t{line}" for n, line in enumerate(CODE, 1)])
    assert rows_of(reply) == dict(enumerate(CODE, 1))
    assert agent.run("sed -n 1,90p orders.tsv", numbered(CODE)) == numbered(CODE)


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("grep -rn total .", "services/checkout/pricing/rules/"),
        ("git -C ../shop grep -n total | head -40", "services/checkout/pricing/rules/"),
        ("Get-ChildItem -Recurse *.py | Select-String total", "C:\\shop\\services\\checkout\\pricing\\"),
    ],
)
def test_a_search_names_each_folder_and_file_once(agent, command, folder):
    names, mark = ("cart.py", "tax.py", "2024-01-02-fix.py", "net.py"), folder[-1]
    reply = agent.run(command, [f"{folder}{name}:{n}:total = {n}" for name in names for n in (3, 4, 40)])
    files = "".join(f"~ …{mark}{name}\n3\ttotal = 3\n4\ttotal = 4\n40\ttotal = 40\n" for name in names)
    assert reply.endswith(f"~ …{mark} is {folder}\n{files}")


def test_context_joins_its_match_though_the_client_prints_its_path_in_full(agent, work):
    path = "db/2024-01-02-total.sql"
    found = [f"{work / path}-{n}-select {n}" for n in range(4, 7)] + [f"{path}:7:total", "--", f"{path}:31:total"]
    assert agent.search(found).endswith(f"~ {path}\n4\tselect 4\n\tselect 5\n\tselect 6\n7:total\n--\n31:total")


def test_other_output_does_not_stand_under_a_files_heading(agent):
    found = [f"services/checkout/cart.py:{n}:total = {n}" for n in range(1, 30, 3)]
    assert agent.run("grep -rn total .; grep -n x setup.py", [*found, "7:x"]).endswith("28\n~ other output:\n7:x\n")
    rows = [f"{n:6}\t{line}" for n, line in enumerate(CODE, 1)]
    assert "28\n~ other output:\n     1" in agent.run("grep -rn total .; cat -n c.py", [*found, rows[0]])
    assert "28\n\n~ other output:\n1\t" in agent.run("grep -rn total .; echo; cat -n b.py", [*found, "", *rows])


def test_a_time_or_a_column_is_not_taken_for_a_line_number(agent):
    times = [f"var/log/shop/checkout.log:12:{n}:01 paid" for n in range(10, 30)]
    assert agent.run("grep -r paid var", times) == text_of(times)
    errors = [f"internal/shop/cart.go:{n}:5: undefined: total" for n in range(10, 30)]
    assert agent.run("go vet ./...; grep -n total cart.go", errors) == text_of(errors)


def test_matches_without_numbers_are_counted_under_their_file(agent):
    reply = agent.run("grep -r total services", [*(f"services/checkout/cart.py:{line}" for line in CODE[:9]), "done"])
    assert reply == f"~ services/checkout/cart.py, 9 lines\n{text_of(CODE[:9])}done\n"


@pytest.mark.parametrize(("cwd", "mark"), [("/home/kim/shop", "/"), ("C:\\Users\\kim\\shop", "\\")])
def test_a_listing_keeps_its_order_and_leaves_a_name_with_a_blank_alone(agent, cwd, mark):
    agent.cwd, names = cwd, ["src/b.py", "src/a.py", "doc/x.md", "src/c.py", "src/d.py"]
    paths = [mark.join([cwd, *path.split("/")]) for path in names]
    reply = agent.search([*paths, odd := f"{cwd}{mark}my notes.txt"], "list")
    assert reply == f"~ src{mark}: b.py a.py\ndoc{mark}x.md\n~ src{mark}: c.py d.py\n{odd}"


def test_a_diff_names_its_file_once_and_keeps_a_rename_and_a_mode(agent, session):
    path = "services/checkout/pricing/rules/cart.py"
    changed = [f"diff --git a/{path} b/{path}", "old mode 100644", "new mode 100755"]
    changed += [f"diff --git a/{path} b/{path}", "index 3f5a9c1..77c0de2 100644", f"--- a/{path}", f"+++ b/{path}"]
    hunk, renamed = ["@@ -1 +1 @@", f"--- a/{path}", "+x"], ["diff --git a/a b/b", "rename from a", "rename to b"]
    reply = agent.run("git show HEAD", changed + hunk + renamed)
    assert reply.endswith(text_of([f"~ diff of {path}", *changed[1:3], f"~ diff of {path}", *hunk, *renamed]))
    assert holds(session.expand(handle_of(reply), "L1-").text, changed)
    assert agent.run("cat fix.patch", changed + hunk) == text_of(changed + hunk)


def test_a_matchs_own_tab_is_never_the_first_of_its_row(agent):
    reply = agent.search([f"services/cart.go{':7:' if n == 7 else f'-{n}-'}{CODE[n]}" for n in range(1, 20)])
    assert [row.partition("\t")[2] for row in reply.split("\n")[2:]] == CODE[1:20] and "\n7>" in reply


def test_a_column_of_ids_beside_cat_n_keeps_its_ids(agent):
    assert numbered(CODE) in agent.run("cat orders.tsv; cat -n x.py", numbered(CODE) + "     1\tx\n")
