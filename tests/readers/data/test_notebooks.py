"""Notebooks list their cells and fold their outputs."""

import json

from support.data_views import expanded, view


def notebook(picture_chars=4000):
    picture = {"output_type": "display_data", "data": {"image/png": "Q" * picture_chars, "text/plain": ["<Figure>"]}}
    cells = [{"cell_type": "markdown", "source": "# Survey\nWords."}]
    cells += [
        {"cell_type": "code", "outputs": [picture], "source": [f"x = {n}\n", f"def plot_{n}():\n", f"    draw_{n}()"]}
        for n in range(1, 6)
    ]
    cells[4]["outputs"] = [picture, {"output_type": "error", "ename": "KeyError", "evalue": "'age'", "traceback": []}]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


def test_cells_are_listed_with_their_definitions_and_kinds_of_output():
    reply = view(notebook())
    assert "~ cell 0 markdown: # Survey (+1 line)" in reply
    assert "~ cell 2 code: x = 2 (+2 lines), defines plot_2 -> image/png" in reply
    assert "QQQ" not in reply


def test_an_error_outlasts_the_other_cells_even_after_a_huge_picture():
    assert "cell 4 raised KeyError: 'age'" in view(notebook(600_000), budget=120)


def test_a_query_shows_the_source_of_the_matching_cell():
    reply = view(notebook(), budget=170, query="draw_5")
    assert "draw_5()" in reply and "draw_1()" not in reply


def test_a_cell_expands_to_its_source_alone():
    source = json.loads(f"{{{expanded(notebook(), 'cell 3')}}}")["source"]
    assert source == ["x = 3\n", "def plot_3():\n", "    draw_3()"]


def test_other_json_with_cells_is_no_notebook():
    assert "notebook" not in view(json.dumps({"cells": [{"cell_type": "neuron"}] * 20}))
