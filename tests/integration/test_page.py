"""The report's page, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from ansible_collections.gpulab.cuda.plugins.plugin_utils._report.record import Run
from support.browser import headless_browser, report_address
from support.sample_report import record, sample_fleet

NAMES = [
    "<script>alert(1)</script>",
    "</template><img src=x>",
    '" autofocus x="',
    "{{ 7 * 7 }}",
    "../x",
    "节点",
    "עמדה",
]
COLOURS = """(element) => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const paint = (colour) => {
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
    };
    const layers = [];
    for (let one = element; one; one = one.parentElement) layers.unshift(getComputedStyle(one).backgroundColor);
    return [layers.map(paint).pop(), paint(getComputedStyle(element).color)];
}"""


@pytest.fixture(scope="module")
def browser():
    with headless_browser() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Every test also proves that the page logs nothing, and asks for nothing but itself."""
    noise, pages = [], []

    def open_page(records=None, fragment="", **settings):
        address = report_address(tmp_path, sample_fleet() if records is None else records)
        page = browser.new_page(offline=True, **settings)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: noise.append(happening))
        page.on("request", lambda request: request.url.startswith(address) or noise.append(request))
        page.goto(address + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert noise == []


def shown(page):
    return page.locator("tbody tr:visible th").all_text_contents()


def luminance(colour):
    linear = [value / 3294.6 if value < 11 else ((value / 255 + 0.055) / 1.055) ** 2.4 for value in colour]
    return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def test_typing_filters_by_every_word(visit):
    page = visit()
    for typed, hosts in [("v100", ["v100-1", "v100-2"]), ("NODES 570", ["node3"]), ("version_mismatch", ["node7"])]:
        page.fill("#search", typed)
        assert shown(page) == hosts
    assert page.inner_text("#shown") == "1 of 21"


@pytest.mark.parametrize(
    ("place", "text", "hosts"),
    [
        ("#statuses", "unreachable", ["node9"]),
        ("#charts", "RTX 5090", ["bench", "desk4"]),
        ("#charts", "470.256.02", ["k80"]),
        ("#findings", "node7", ["node7"]),
        ("#differences", "node3", ["node3"]),
        ("#ageing", "v100-1", ["v100-1", "v100-2"]),
    ],
)
def test_each_figure_leads_to_its_hosts(visit, place, text, hosts):
    page = visit()
    page.locator(f"{place} button", has_text=text).click()
    assert shown(page) == hosts
    page.click("#chosen")
    assert len(shown(page)) == 21


def test_sorting_goes_by_number_and_by_how_bad(visit):
    page = visit()
    assert shown(page).index("node2") < shown(page).index("node10")
    page.click("thead >> text=Status")
    assert shown(page)[:3] == ["node9", "node7", "bench"]
    page.click("thead >> text=cuDNN")
    assert shown(page)[:3] == ["k80", "v100-1", "v100-2"]
    page.click("thead >> text=cuDNN")
    assert shown(page)[-4:] == ["k80", "bench", "login", "node9"]


def test_the_keyboard_alone_finds_opens_and_closes_a_host(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("nodes 580")
    for key in [*["ArrowDown"] * 7, "ArrowUp", "Enter"]:
        page.keyboard.press(key)
    for text in ("node7", "Reboot the host.", "Driver/library version mismatch", "is installed and stays", "H100"):
        expect(page.locator("dialog[open]")).to_contain_text(text)
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_have_text("node7")
    for key in ("/", "Control+A", "Delete", "Tab", "Enter"):
        page.keyboard.press(key)
    assert shown(page)[0] == "v100-2"


def test_a_link_opens_a_host_with_its_checks(visit):
    page = visit(fragment="#host=k80")
    expect(page.locator("dialog[open] .check").first).to_have_text("passed kernel_module as it should be")


def test_names_stay_text(visit):
    def everywhere(name):
        finding = dict.fromkeys(("id", "severity", "message", "fix", "evidence"), name)
        return record(
            name, Run({"gpus": [{"name": name}], "busy": [name], "findings": [finding]}, failure=name), [name]
        )

    page = visit([everywhere(name) for name in NAMES])
    assert sorted(shown(page)) == sorted(page.locator("#charts bdi").all_text_contents()) == sorted(NAMES)
    for place, name in enumerate(shown(page)):
        page.locator("tbody button").nth(place).click()
        assert page.text_content("dt:text-is('busy') + dd") == page.text_content("dialog pre") == name
        assert (page.locator("script").count(), page.locator("img, [autofocus]").count()) == (1, 0)
        page.keyboard.press("Escape")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_of_wcag_aa(visit, scheme):
    page = visit(color_scheme=scheme)
    for selector in (
        "h1",
        "header .quiet",
        ".link",
        ".new",
        *(f"tbody .{tag}" for tag in ("failed", "pending", "no_gpu", "converged")),
        "#ageing .warning",
    ):
        behind, text = map(luminance, page.locator(selector).first.evaluate(COLOURS))
        assert (behind < text) == (scheme == "dark")
        assert (max(behind, text) + 0.05) / (min(behind, text) + 0.05) >= 4.5, selector


def test_a_thousand_hosts_fit_a_phone_and_are_found(visit):
    page = visit(sample_fleet(nodes=991), viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("thead >> text=Host")
    page.fill("#search", "node99")
    assert (shown(page), page.inner_text("#shown")) == (["node991", "node990", "node99"], "3 of 1000")
    page.click("tbody >> text=node990")
    expect(page.locator("#host-name")).to_have_text(re.compile("^node990"))


def test_an_empty_fleet_and_a_browser_without_scripts_show_a_page(visit):
    assert visit([]).inner_text("#shown") == "0 of 0"
    assert len(shown(visit(java_script_enabled=False))) == 21
