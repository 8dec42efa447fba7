"""The sheet and its key in Chromium, on paper and on a phone. The longest sheet has every form of exercise."""

import pytest

from cleargrad.cli import main

PIXELS_IN_A_MM = 96 / 25.4
A4_WIDTH, LETTER_WIDTH, LETTER_HEIGHT = (round(mm * PIXELS_IN_A_MM) for mm in (180, 186, 249))  # inside the margins


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheet")
    main(["sheet", "--seed", "1", "--derivatives", "16", "--graphs", "6", "-o", str(folder / "sheet.html")])
    return folder


@pytest.fixture
def opened(browser, folder):
    page = browser.new_page()

    def open_at(name, width, media):
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(media=media)
        page.goto((folder / name).as_uri())
        assert requests == [(folder / name).as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_at
    page.close()


def sizes(page, selector):
    return page.locator(selector).evaluate_all("all => all.map((each) => each.getBoundingClientRect().toJSON())")


@pytest.mark.parametrize("name", ["sheet.html", "sheet-key.html"])
@pytest.mark.parametrize("width", [A4_WIDTH, LETTER_WIDTH])
def test_every_exercise_fits_on_a_page_and_is_kept_whole(opened, name, width):
    page = opened(name, width, "print")
    assert max(size["height"] for size in sizes(page, "article")) < LETTER_HEIGHT
    breaks = page.locator("article").evaluate_all("all => all.map((each) => getComputedStyle(each).breakInside)")
    assert breaks == ["avoid"] * 66


def test_on_paper_there_is_room_to_write(opened):
    page = opened("sheet.html", A4_WIDTH, "print")
    assert min(size["height"] for size in sizes(page, ".derivatives article")) > 40 * PIXELS_IN_A_MM
    blanks = sizes(page, "svg text:has-text('___')")
    assert min(size["width"] for size in blanks) > 14 * PIXELS_IN_A_MM
    assert min(size["height"] for size in blanks) > 3.5 * PIXELS_IN_A_MM


@pytest.mark.parametrize("name", ["sheet.html", "sheet-key.html"])
def test_on_a_phone_the_diagrams_can_be_read(opened, name):
    page = opened(name, 360, "screen")
    assert min(size["height"] for size in sizes(page, "svg text:has-text('∂')")) >= 9
