"""The chat page, in Chromium."""

import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from serving import Server, wait_for
from tiny_models import scripted_model

MARKUP = "<img src=x onerror=\"document.title='broken'\"><b>bold</b> &amp;"
RATES = (
    r"prompt: (\d+) tokens, (\d+) cached, [\d.]+ tokens/s · answer: (\d+) tokens, [\d.]+ tokens/s"
)


@pytest.fixture(scope="module")
def server(ingot, tmp_path_factory):
    root = tmp_path_factory.mktemp("page")
    script = [b"<think><i>hm", b"</think>", MARKUP[:20].encode(), MARKUP[20:].encode()]
    marked_up = scripted_model(root / "<u>name", script, context=256)
    endless = scripted_model(root / "endless", [b"la "], endless=True, context=1 << 20)
    with Server(ingot, marked_up, endless, key="secret") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.skip("chromedriver is missing; Debian's package `chromium-driver` has it")
    options = webdriver.ChromeOptions()
    for flag in (
        "--headless",
        "--no-sandbox",  # which root cannot have
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


class Page:
    def __init__(self, browser):
        self.browser = browser

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def ask(self, text):
        self["#text"].send_keys(text, Keys.ENTER)
        wait_for(self["#send"].is_displayed)


@pytest.fixture
def page(browser, server):
    browser.get(server.url)
    page = Page(browser)
    assert wait_for(lambda: page["#error"].text) == "This server needs an API key."
    page["#key"].send_keys("secret", Keys.TAB)
    wait_for(lambda: page.texts("option"))
    return page


def test_text_is_never_markup(page):
    page.ask(MARKUP)
    assert page.texts("option") == ["<u>name", "endless"]
    assert page.texts(".user, .reasoning, .content") == [MARKUP, "<i>hm", MARKUP]
    assert page.texts("img, b, i, u") == [] and page.browser.title == "Ingot"


def test_a_conversation_keeps_its_history(page):
    page.ask("one")
    page.ask("two")
    first, second = (
        list(map(int, re.fullmatch(RATES, text).groups())) for text in page.texts(".rates")
    )
    assert second[0] == first[0] + len(MARKUP) + 7 and second[1] >= first[0]
    page["#new"].click()
    page.ask("six")
    assert [re.fullmatch(RATES, text)[1] for text in page.texts(".rates")] == [str(first[0])]


def test_rates_are_live_and_stop_frees_the_server(page, server):
    def tokens_shown():
        found = re.fullmatch(RATES, "".join(page.texts(".rates")))
        return int(found[3]) if found else 0

    Select(page["#model"]).select_by_value("endless")
    page["#text"].send_keys("sing", Keys.ENTER)
    before = wait_for(tokens_shown)
    wait_for(lambda: tokens_shown() > before)
    page["#stop"].click()
    wait_for(lambda: server.metric("requests_cancelled_total") == 1)
    wait_for(page["#send"].is_displayed)
    assert page.texts(".content")[0].startswith("la la ") and not page["#error"].is_displayed()


def test_a_refused_message_is_not_lost(page):
    page.ask("x" * 260)
    assert "the model's context holds 256" in page["#error"].text
    assert page["#text"].get_property("value") == "x" * 260 and page.texts("article") == []
