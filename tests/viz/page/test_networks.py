"""The page holds a real network: on a laptop and on a phone, from a file and inside a notebook's frame."""

import functools
import itertools

import pytest
from playwright.sync_api import expect

from cleargrad import nn, viz

X, y = [[1, -2], [0.5, 1], [-1, 0.3], [2, 2]], [1, 0, 1, 0]
SIZES = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 844}}

HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const inSight = (element) => {
  const [a, b] = [element.querySelector("rect"), all("#canvas")[0]].map((e) => e.getBoundingClientRect());
  return a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
};
const scale = () => document.querySelector("#scene").getScreenCTM().a;
const fontSizes = () => all("#canvas text").map((text) => parseFloat(getComputedStyle(text).fontSize));
const smallestText = () => scale() * Math.min(...fontSizes());
const next = () => document.querySelector("#next").click();
"""


@functools.cache
def page_of(name):
    if name == "recurrent":
        cell, state = nn.Layer(4, 3, activation="tanh", seed=0), [0.1, 0.2, 0.3]
        for x in 1, 2, -1, 0.5:
            state = cell([x, *state])
        return viz.explore((state[0] - state[1] * state[2]) ** 2)
    model = nn.MLP(2, [16, 16, 1] if name == "wide" else [4, 4, 1], seed=1)
    L = nn.mse([model(x) for x in X], y) if name == "four rows" else nn.mse(model(X[0]), 1)
    return viz.explore(L)


class Visit:
    """`frame` is where the page is: the tab's own, or the notebook's."""

    def __init__(self, tab, path, is_framed):
        self.tab, self.path, self.is_framed = tab, path, is_framed

    def open(self, name):
        head = '<!doctype html><meta charset="utf-8"><body style="margin:0">'
        page = page_of(name)
        self.path.write_text(head + page._repr_html_() if self.is_framed else page.html, encoding="utf-8")
        self.tab.goto(self.path.as_uri())
        self.frame.locator("#position").click()
        return self

    @property
    def frame(self):
        return self.tab.frames[-1]

    def ask(self, expression):
        return self.frame.evaluate(f"() => {{ {HELPERS} return ({expression}); }}")

    def go_to(self, words):
        assert self.ask(f"Array(300).fill().some(() => all('#rule')[0].textContent.includes({words!r}) || next())")

    def looks(self):
        return self.ask("""[...["#position", "#view-title", "#paths h2"].map((id) => all(id)[0]?.textContent),
            scale().toFixed(4), document.querySelector("#scene").parentNode.getAttribute("transform")]""")


@pytest.fixture(params=itertools.product(SIZES, ["file", "notebook"]), ids="-".join)
def visit(request, browser, tmp_path):
    size, place = request.param
    tab, errors = browser.new_page(viewport=SIZES[size], has_touch=size == "phone"), []
    tab.set_default_timeout(10_000)
    tab.on("pageerror", lambda error: errors.append(error))
    yield Visit(tab, tmp_path / "page.html", place == "notebook")
    tab.close()
    assert errors == []


def test_the_view_the_step_and_the_selection_are_kept(visit):
    tab = visit.open("one row").tab
    visit.go_to("relu rule in layer1.neuron2")
    visit.frame.click("#zoom-out")
    visit.frame.locator(".box.current").click()
    outside = visit.looks()
    visit.frame.locator(".box.current .opener").click()
    inside = visit.looks()
    assert inside[1].endswith("layer1.neuron2: relu") and inside[2] == outside[2] is not None

    tab.reload()
    assert visit.looks() == inside
    visit.frame.click("#close")
    assert visit.looks() == outside
    visit.frame.locator(".box.current .opener").click()
    tab.evaluate("history.back()")
    expect(visit.frame.locator("#inside")).to_be_hidden()
    assert visit.looks() == outside

    size = tab.viewport_size
    tab.set_viewport_size({"width": 800, "height": 700})
    assert visit.looks()[:4] == outside[:4]
    tab.set_viewport_size(size)
    tab.goto("about:blank")
    tab.go_back()
    assert visit.looks() == outside


@pytest.mark.parametrize("name", ["one row", "four rows", "wide"])
def test_it_opens_readable_and_each_step_is_shown_with_what_feeds_it(visit, name):
    assert visit.open(name).ask("smallestText()") >= 11
    expect(visit.frame.locator("#overview")).to_be_visible()
    faults = visit.ask("""Array.from({length: Number(document.querySelector("#slider").max)}, () => {
        next();
        const feeders = all(".box.feeder:not(.away), .docked");
        const isRight = all(".box.current").filter(inSight).length === 1 && feeders.length && feeders.every(inSight);
        return isRight && scale() * 12 >= 11 ? [] : [document.querySelector("#position").textContent];
    }).flat()""")
    assert faults == []


def test_a_neuron_of_16_inputs_reads_and_stepping_on_from_it_is_followed(visit):
    visit.open("wide").go_to("dot product rule in layer1.neuron12")
    visit.frame.locator(".box.current .opener").click()
    assert visit.ask("smallestText()") >= 11 and visit.ask("all('.box.current').filter(inSight).length") == 1
    expect(visit.frame.locator("#overview")).to_be_visible()
    visit.frame.click("#next")
    expect(visit.frame.locator("#view-title")).to_contain_text("layer1.neuron11")
    assert visit.ask("all('.box.current').filter(inSight).length") == 1
    visit.frame.locator("#slider").fill("100")
    expect(visit.frame.locator(".box.current .title")).to_have_text("L = v99²")


def test_a_weight_keeps_the_colour_of_its_sign(visit):
    visit.open("one row").go_to("dot product rule in layer2.neuron0")
    signs = [weight.data > 0 for weight in nn.MLP(2, [4, 4, 1], seed=1).layers[2].neurons[0].w]
    colours = visit.ask("all('#scene .arrow.current path').map((path) => getComputedStyle(path).stroke)")
    assert colours == ["rgb(0, 114, 178)" if is_positive else "rgb(213, 94, 0)" for is_positive in signs]


def test_each_zero_is_explained(visit):
    frame = visit.open("four rows").frame
    visit.go_to("nothing to send back in layer1")
    expect(frame.locator("#rule")).to_contain_text("is 0 because the relu at")
    frame.locator(".box.current .opener").click()
    expect(frame.locator("#paths")).to_contain_text("what they have comes from the others")
    frame.click("#last")
    assert not visit.ask("all('.box.off .gradient').some((text) => !text.textContent.endsWith(' 0'))")

    frame = visit.open("one row").frame
    visit.go_to("dot product rule in layer2.neuron0")
    frame.locator(".box.current .opener").click()
    frame.click("#fit")
    frame.locator(".box.parameter", has_text="w0").click()
    expect(frame.locator("#paths")).to_contain_text(
        "because the local derivative from v25 to layer2.neuron0.w0 is v15 = 0"
    )
    expect(frame.locator("#paths .path")).to_contain_text("× 0 = 0")


def test_a_zoom_stays_through_play(visit):
    frame = visit.open("wide").frame
    for _ in range(3):
        frame.click("#zoom-out")
    zoom = visit.ask("scale()")
    frame.click("#play")
    expect(frame.locator("#position")).not_to_have_text("forward, step 1 of 100")
    assert visit.ask("Array.from({length: 190}, () => next() || all('.box.current').some(inSight)).every(Boolean)")
    assert visit.ask("scale()") == zoom < 0.6


def test_a_pinch_zooms_about_the_fingers(visit):
    before, canvas = visit.open("one row").ask("scale()"), visit.frame.locator("#canvas").bounding_box()
    touch, (x, y) = visit.tab.context.new_cdp_session(visit.tab), (canvas["x"] + 190, canvas["y"] + 200)
    under = "new DOMPoint(190, 0).matrixTransform(document.querySelector('#scene').getScreenCTM().inverse()).x"
    place = visit.ask(under)
    for kind, reach in ("touchStart", 40), ("touchMove", 60), ("touchMove", 80):
        fingers = [{"x": x - reach, "y": y, "id": 0}, {"x": x + reach, "y": y, "id": 1}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert visit.ask("scale()") == pytest.approx(2 * before, rel=0.02) and visit.ask(under) == pytest.approx(
        place, abs=2
    )


def test_everything_can_be_done_by_keyboard(visit):
    frame, keys = visit.open("four rows").frame, visit.tab.keyboard
    frame.focus("#fit")
    for _ in range(frame.locator(".box").count()):
        keys.press("Tab")
        assert visit.ask("document.activeElement.matches('.box') && inSight(document.activeElement)")
    keys.press(" ")
    expect(frame.locator(".box:focus")).to_have_attribute("aria-pressed", "true")
    expect(frame.locator("#play")).to_have_text("Play")
    for key in "Shift+ArrowLeft", "ArrowDown":
        before = visit.looks()
        keys.press(key)
        assert visit.looks()[:4] == before[:4] and visit.looks() != before

    frame.locator(".box.folded").nth(5).focus()
    title = frame.locator(".box:focus .title").text_content()
    keys.press("Enter")
    assert visit.ask("document.activeElement.matches('.box') && inSight(document.activeElement)") and visit.looks()[1]
    keys.press("Escape")
    expect(frame.locator(".box:focus .title")).to_have_text(title)
    frame.focus("#last")
    keys.press("Enter")
    expect(frame.locator("#last")).to_be_focused()


@pytest.mark.parametrize("visit", [("phone", "file")], indirect=True)
def test_a_docked_operand_can_be_tapped(visit):
    frame = visit.open("wide").frame
    assert visit.ask("Array(200).fill().some(() => all('.docked:not(.input)').length || next())")
    docked = frame.locator(".docked:not(.input)").first
    name = docked.locator(".title").text_content()
    docked.tap()
    expect(frame.locator(".docked.selected .title")).to_have_text(name)
    expect(frame.locator("#paths h2")).to_contain_text(f"/∂{name} =")


def test_the_step_is_in_sight_after_closing_a_neuron_and_readable_after_fit(visit):
    frame = visit.open("wide").frame
    frame.click("#next")
    frame.locator(".box.current .opener").click()
    frame.locator("#slider").fill("95")
    frame.click("#close")
    assert visit.ask("all('.box.current').some(inSight)")
    frame.click("#zoom-out")
    frame.click("#fit")
    assert visit.ask("all('.box').every(inSight)")
    frame.click("#next")
    assert visit.ask("smallestText()") >= 11 and visit.ask("all('.box.current').some(inSight)")


def test_a_recurrent_weight_stays_selected_through_time(visit):
    frame = visit.open("recurrent").frame
    frame.click("#next")
    frame.locator(".box.current .opener").click()
    frame.click("#fit")
    frame.locator(".box.parameter", has_text="neuron0.w1").click()
    paths = frame.locator("#paths").text_content()
    frame.locator("#slider").fill("10")  # the same neuron, one step later
    expect(frame.locator(".box.selected .title")).to_have_text("neuron0.w1")
    frame.click("#close")
    frame.click("#last")
    expect(frame.locator("#paths")).to_have_text(paths)
    # Of the first step's three neurons it reaches only its own, and then all of the later steps'.
    expect(frame.locator(".box.folded.on-path")).to_have_count(1 + 3 * 3)
