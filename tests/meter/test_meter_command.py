import contextlib
import http.client
import json
import re
import subprocess

import pytest
from support.programs import SKIMFOLD, skimfold


def test_an_empty_meter_says_so():
    assert "No calls yet" in skimfold("meter", "--once").stdout
    assert json.loads(skimfold("meter", "--json").stdout)["tokens_in"] == 0


def test_the_report_shows_losses_the_price_and_what_the_counts_mean(record):
    record(tokens_in=1000, tokens_out=2_001_000)
    record("schemas", tokens_in=40_000)
    report = skimfold("meter", "--once", "--price-per-mtok", "3").stdout
    assert re.search(r"Saved +-2,000,000 +a loss", report)
    assert re.search(r"Schemas +40,000", report)
    assert all(words in report for words in ("-$6.00", "proxy", "not the bill"))


def test_a_command_in_the_report_is_neither_markup_nor_terminal_codes(record):
    record(origin="make [bold]x[/nothing] :smile: \x1b[2J\x9b\nnext")
    report = skimfold("meter", "--once").stdout
    assert "make [bold]x[/nothing] :smile:  [2J  next" in report
    assert "\x1b" not in report


def test_clear_can_print_json(record):
    record(tokens_in=10)
    done = skimfold("meter", "--clear", "--json")
    assert "Archived 1 call " in done.stderr
    assert json.loads(done.stdout)["tokens_in"] == 0


@pytest.mark.parametrize("option", ["--price-per-mtok=-1", "--price-per-mtok=nan", "--port=70000", "--port=web"])
def test_a_bad_number_is_refused(option):
    done = skimfold("meter", "--once", option)
    assert done.returncode == 2
    assert "number from 0 to" in done.stderr


def test_a_port_in_use_is_explained(meter):
    done = skimfold("meter", "--port", meter.server_address[1])
    assert done.returncode == 1
    assert "another --port" in done.stderr


def test_the_command_serves_at_the_address_that_it_prints(record):
    record(tokens_in=10)
    with subprocess.Popen([*SKIMFOLD, "meter", "--port", "0"], stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address, path = re.search(r"http://(127\.0\.0\.1:\d+)(/\S{20,}/)", server.stdout.readline()).groups()
            with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
                connection.request("GET", f"{path}figures.json")
                assert json.load(connection.getresponse())["tokens_in"] == 10
        finally:
            server.terminate()
