"""The page in headless Chromium."""

import shutil
import threading
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from support.programs import missing

expect.set_options(timeout=30_000)

# Chrome is not on PATH on macOS or Windows.
BROWSERS = (
    "chromium",
    "google-chrome",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = next(filter(None, map(shutil.which, BROWSERS)), None) or missing("Chromium or Chrome")
    no_other_hosts = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("browser")))
        driver = sync_playwright().start()
    yield driver.chromium.launch(executable_path=chromium, args=[no_other_hosts])
    driver.stop()


@pytest.fixture
def page(browser, meter):
    """Fails the test on any script error, breach of the content policy or request to another address."""
    faults = []
    with browser.new_page() as page:
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(meter.url) or faults.append(request.url))
        yield page
    assert faults == []


def rows(page, table):
    return page.locator(f"#{table} tbody tr")


def test_an_empty_page_explains_itself_and_then_comes_alive(page, meter, record):
    page.goto(meter.url)
    expect(page.get_by_role("heading", name="No calls yet")).to_be_visible()
    expect(page.get_by_role("button", name="Clear")).to_be_disabled()
    expect(page.locator("#empty")).to_contain_text("skimfold install")
    expect(page.locator("footer")).to_contain_text("context, not the bill")
    record(tokens_in=10_000, tokens_out=1000, outcome="view", handle="h00000a")
    record("skim_expand", tokens_out=500, handle="h00000a")
    record("schemas", tokens_in=40_000)
    expect(page.locator("#facts")).to_contain_text("Schemas kept out40,000")
    expect(page.locator("#facts")).to_contain_text("of 1 folded view: 1 expanded")
    expect(page.locator("#saved")).to_have_text("8,500")
    expect(rows(page, "tools").first.get_by_role("cell").nth(1)).to_have_text("100%")
    expect(page.locator("#empty")).to_be_hidden()


def test_a_loss_is_negative_and_drawn_below_the_axis(page, meter, record):
    record(tokens_in=100, tokens_out=1300)
    page.goto(meter.url)
    expect(page.locator("#saved")).to_have_text("−1,200")
    expect(page.locator("#share")).to_contain_text("A loss")
    top, axis = page.evaluate("""() => [
        document.querySelector("#chart .loss").getAttribute("y"),
        document.querySelector("#chart .zero").getAttribute("y1")]""")
    assert top == axis


def test_paths_commands_and_labels_stay_text(page, meter, record, monkeypatch):
    markup = "<img src=x><b>&amp</b><script>close()</script>"
    monkeypatch.setenv("SKIM_SESSION_LABEL", markup)
    record(f"{markup} read", origin=markup, asked=markup, session=markup, client=markup)
    page.goto(meter.url)
    page.get_by_role("button", name=markup).click()
    expect(page.locator("#calls-of")).to_have_text(f"of {markup}")
    expect(rows(page, "calls")).to_contain_text(f"{markup} read{markup}")
    expect(page.locator("main img, main b")).to_have_count(0)


def test_clear_asks_first_and_archives(page, meter, record, figures):
    record(tokens_in=100)
    page.goto(meter.url)
    page.locator("#sessions td button").click()
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Cancel").click()
    assert figures()["calls"] == 1
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Archive and clear").click()
    expect(page.get_by_role("heading", name="No calls since the last Clear")).to_be_visible()
    expect(page.locator("footer")).to_contain_text("keeps 1 earlier call")


def test_a_form_on_another_page_cannot_clear(page, meter, record, figures):
    record()
    page.set_content(f'<form method="post" action="{meter.url}clear"><button>Go</button></form>')
    with page.expect_response(f"{meter.url}clear") as answer:
        page.get_by_role("button").click()
    assert (answer.value.status, figures()["calls"]) == (403, 1)


def test_the_keyboard_chooses_a_session_and_keeps_its_place(page, meter, record):
    record(origin="one.py", session="one")
    record(origin="two.py", session="two")
    page.goto(meter.url)
    page.get_by_role("button", name="one.py").press("Enter")
    expect(rows(page, "calls")).to_have_count(1)
    record(origin="more.py", session="one")
    expect(rows(page, "calls").first).to_contain_text("more.py")
    expect(page.get_by_role("button", name="one.py", pressed=True)).to_be_focused()
    page.get_by_role("button", name="Show all sessions").click()
    expect(rows(page, "calls")).to_have_count(3)


def test_the_chart_changes_period_and_can_be_read_by_keyboard(page, meter, record):
    record(tokens_in=700, at=time.time() - 40 * 86_400)
    page.goto(meter.url)
    expect(page.locator("#readout")).to_have_text("Each bar is 1 day")
    for _ in range(45):
        page.locator("#chart").press("ArrowLeft")
    expect(page.locator("#readout")).to_contain_text("1 call, 700 in, 700 saved")
    page.get_by_role("button", name="Hour").click()
    expect(page.locator("#readout")).to_have_text("No calls in this period")


def test_a_paused_page_holds_still(page, meter, record):
    record(tokens_in=100)
    page.clock.install()
    page.goto(meter.url)
    expect(page.get_by_role("status")).to_have_text("Live")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("status")).to_have_text("Paused")
    page.evaluate("() => { const real = fetch; window.asked = 0; fetch = (...all) => (asked++, real(...all)); }")
    record(tokens_in=100)
    page.clock.run_for(5000)
    assert page.evaluate("asked") == 0
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#saved")).to_have_text("200")


def test_the_page_says_when_the_meter_has_stopped(page, meter, record):
    record(tokens_in=100)
    page.goto(meter.url)
    expect(page.get_by_role("status")).to_have_text("Live")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("open the new address")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize(("scheme", "ink"), [("light", "rgb(26, 33, 30)"), ("dark", "rgb(231, 236, 233)")])
def test_it_follows_the_theme_and_fits_a_narrow_window(page, meter, record, scheme, ink):
    record(tokens_in=1_234_567_890, tokens_out=1000, origin="x" * 300)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(meter.url)
    expect(page.locator("#saved")).to_have_text("1,234,566,890")
    expect(page.locator("body")).to_have_css("color", ink)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for table in ("sessions", "tools", "calls"):
        expect(page.locator(f"#{table} th:visible")).to_contain_text(["In", "Out", "Saved"])
    assert page.locator(".scroll").evaluate_all("(boxes) => boxes.every((box) => box.scrollWidth <= box.clientWidth)")


def test_a_meter_that_takes_requests_and_never_answers_is_not_live(page, meter, record, monkeypatch):
    record()
    page.add_init_script("const after = AbortSignal.timeout; AbortSignal.timeout = (ms) => after(window.soon ?? ms);")
    page.goto(meter.url)
    expect(page.get_by_role("status")).to_have_text("Live")
    resumed, figures = threading.Event(), meter.watcher.figures
    monkeypatch.setattr(meter.watcher, "figures", lambda **chosen: resumed.wait() and figures(**chosen))
    page.evaluate("window.soon = 200")
    expect(page.get_by_role("status")).to_have_text("Offline")
    page.evaluate("window.soon = null")
    resumed.set()
    expect(page.get_by_role("status")).to_have_text("Live")


def test_every_session_can_be_reached_sorted_and_chosen(page, meter, record):
    for number in range(55):
        record(
            f"{number} read", tokens_in=number, origin=f"file{number:02}.py", session=str(number), estimated=not number
        )
    page.goto(meter.url)
    page.get_by_role("button", name="Next").click()
    expect(rows(page, "sessions")).to_have_count(5)
    page.get_by_role("button", name="file00.py").click()
    expect(rows(page, "tools")).to_have_count(1)
    expect(rows(page, "tools").get_by_role("cell").last).to_have_text("≈0")
    expect(page.locator("#saved")).to_have_text("≈1,485")
    for first in ("file54.py", "file00.py"):
        page.get_by_role("button", name="Saved").click()
        expect(rows(page, "sessions").first).to_contain_text(first)
        assert page.locator("#sessions").evaluate("(table) => table.parentElement.scrollTop") == 0
        rows(page, "sessions").last.scroll_into_view_if_needed()


def test_a_click_chooses_the_session_under_it_while_calls_arrive(page, meter, record):
    record(origin="one.py", session="one")
    record(origin="two.py", session="two")
    page.goto(meter.url)
    page.get_by_role("button", name="one.py").hover()
    record(tokens_in=7, session="one")
    expect(page.locator("#saved")).to_have_text("7")
    page.mouse.down()
    record(tokens_in=7, session="two")
    for _ in range(2):  # the second request is sent only once the first answer has been dealt with
        page.wait_for_event("response")
    page.mouse.up()
    expect(page.locator("#calls-of")).to_have_text("of one.py")


def test_a_long_path_keeps_its_end_in_view(page, meter, record):
    record(origin="folder/" * 30 + "cart.py")
    page.goto(meter.url)
    cell = rows(page, "calls").locator(".fill")
    end, room = cell.locator(".cut > :last-child").bounding_box(), cell.bounding_box()
    assert cell.locator(".cut > :last-child").text_content().endswith("/cart.py")
    assert end["x"] + end["width"] <= room["x"] + room["width"]


def test_a_chosen_session_has_its_own_trimming_and_history(page, meter, record):
    record("trim read", 900, 100, origin="one.py", session="one", outcome="view", trimmed={"repeats": 800})
    record("trim read", 0, 900, origin="one.py", session="one", trimmed={"repeated": -900})
    record("compaction", session="one", trimmed={"compaction": 100_000, "recached": -40_000})
    record("trim shell", 500, 450, origin="pytest", session="two", exit_code=1, trimmed={"noise": 50})
    record("tools/list", 0, 600, session="two")
    page.goto(meter.url)
    expect(page.locator("#facts")).to_contain_text("Needed more100%of 1 folded view: 0 expanded, 1 asked for again")
    expect(rows(page, "carries")).to_contain_text(["Freed by 1 compaction", "−40,000", "−600"])
    expect(page.locator("#repaid")).to_contain_text("after 5 requests")
    expect(page.locator("#tools")).to_contain_text("skimfold's own tool list")
    page.get_by_role("button", name="pytest").click()
    expect(rows(page, "trims")).to_contain_text(["Passes, progress"])
    expect(rows(page, "trims")).to_have_count(1)
    expect(rows(page, "carries")).to_have_count(1)
    expect(page.locator("#calls .tag.loss")).to_have_text("exit 1")
