"""The step-through page, in headless Chromium."""

import os

import pytest
from playwright.sync_api import expect

import cleargrad as cg
from cleargrad import Value, nn, viz


@pytest.fixture
def visit(browser, tmp_path):
    """Opens some HTML. Afterwards, checks that it logged nothing and fetched nothing."""
    tab, path, noise = browser.new_page(), tmp_path / "page.html", []
    tab.on("console", lambda message: noise.append(message.text))
    tab.on("pageerror", lambda error: noise.append(error))
    tab.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))

    def open_page(html):
        path.write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert noise == []


def neuron():
    w, x = Value(3, label="w"), Value(2, label="x")
    p = w * x
    p.label = "p"
    L = (p - 3) ** 2 + w
    L.label = "L"
    return L


def box(tab, title):
    return tab.locator(".box").filter(has=tab.get_by_text(title, exact=True))


def test_stepping_by_buttons_keys_and_slider(visit):
    tab = visit(viz.explore(neuron()).html)
    expect(box(tab, "p = w × x").locator(".number")).to_have_text("…")
    tab.click("#next")
    expect(tab.locator(".box.current .number")).to_have_text("6")
    expect(tab.locator("#rule")).to_contain_text("p = w × x = 3 × 2 = 6")
    tab.keyboard.press("End")
    expect(tab.locator("#rule")).to_contain_text("∂L/∂w += ∂L/∂p × x = 6 × 2 = 12, which adds up to 1 + 12 = 13")
    expect(box(tab, "w").locator(".gradient")).to_have_text("∂L/∂w = 13")
    tab.keyboard.press("ArrowLeft")
    expect(box(tab, "w").locator(".gradient")).to_have_text("∂L/∂w = 1 so far")
    expect(box(tab, "x").locator(".gradient")).to_have_text("∂L/∂x = …")
    tab.locator("#slider").fill("2")
    expect(tab.locator("#position")).to_have_text("forward, step 2 of 4")


def test_play_runs_to_the_end_and_stops(visit):
    tab = visit(viz.explore(Value(1) * 2).html)
    tab.keyboard.press(" ")
    expect(tab.locator("#play")).to_have_text("Pause")
    expect(tab.locator("#position")).to_have_text("backward, step 1 of 1", timeout=20_000)
    expect(tab.locator("#play")).to_have_text("Play")


def test_clicking_a_value_lists_its_paths(visit):
    tab = visit(viz.explore(neuron()).html)
    box(tab, "w").click()
    expect(tab.locator("#paths .path")).to_have_text(["L → v3 → v2 → p → w: 1 × 6 × 1 × 2 = 12", "L → w: 1"])
    expect(tab.locator(".arrow.on-path")).to_have_count(5)


def test_paths_beyond_the_listed_ones_are_counted_and_summed(visit):
    x = y = Value(1, label="x")
    for _ in range(10):
        y = y + y
    tab = visit(viz.explore(y).html)
    box(tab, x.label).click()
    expect(tab.locator("#paths")).to_contain_text("1,008 smaller paths add 1008")


def test_pan_and_zoom(visit):
    tab = visit(viz.explore(neuron()).html)
    start = box(tab, "w").bounding_box()
    tab.mouse.move(600, 90)
    tab.mouse.down()
    tab.mouse.move(650, 120)
    tab.mouse.up()
    assert box(tab, "w").bounding_box()["x"] == pytest.approx(start["x"] + 50)
    tab.click("#zoom-in")
    assert box(tab, "w").bounding_box()["width"] == pytest.approx(1.25 * start["width"], rel=0.01)
    tab.click("#fit")
    assert box(tab, "w").bounding_box() == pytest.approx(start)


def test_a_folded_neuron_opens(visit):
    model = nn.MLP(2, [4, 4, 1], activation="tanh", seed=0)
    output = model([1, 2])
    tab = visit(viz.explore(output).html)
    output.backward()
    tab.keyboard.press("End")
    tab.click("#fit")
    tab.locator(".box", has_text="layer1.neuron2").locator(".opener").click()
    gradient = box(tab, "layer1.neuron2.w3").locator(".gradient").text_content().rpartition(" ")[2]
    assert float(gradient.replace("−", "-")) == pytest.approx(model.layers[1].neurons[2].w[3].grad, rel=1e-3)
    tab.keyboard.press("Escape")
    expect(tab.locator(".box.folded")).to_have_count(9)


def test_labels_stay_text(visit, awkward_labels):
    labels = [*awkward_labels, "<img src=x onerror=console.log(1)>", "<!--", "{js}"]
    tab = visit(viz.explore(cg.sum([Value(1, label=label) for label in labels])).html)
    tab.keyboard.press("End")
    assert set(labels) <= set(tab.locator(".title").all_text_contents())
    assert all(label in tab.locator("#rule").text_content() for label in labels) and tab.locator("img, b").count() == 0


def test_two_in_one_notebook_do_not_clash(visit):
    tab = visit('<meta charset="utf-8"><link rel="icon" href="data:,">' + viz.explore(neuron())._repr_html_() * 2)
    first, second = tab.frames[1:]
    first.click("#next")
    tab.keyboard.press("ArrowRight")
    expect(first.locator("#position")).to_have_text("forward, step 2 of 4")
    expect(second.locator("#position")).to_have_text("forward, step 0 of 4")


def test_a_lone_leaf(visit):
    tab = visit(viz.explore(Value(5, label="x")).html)
    tab.keyboard.press("End")
    expect(tab.locator(".gradient")).to_have_text("∂x/∂x = 1")


def test_one_file_no_changed_gradient_and_a_limit(tmp_path, network_loss):
    L = neuron()
    viz.explore(L, tmp_path / "page.html")
    assert os.listdir(tmp_path) == ["page.html"] and L.grad == 0
    with pytest.raises(ValueError, match="too large to step through"):
        viz.explore(network_loss([2, 16, 16, 1], 100)[0])


def test_practice_asks_for_each_gradient_before_it_shows_it(visit):
    tab = visit(viz.explore(neuron(), practice=True).html)
    tab.locator("#slider").fill("7")  # v2 = p − 3 = 3 is squared, so its gradient is 6
    expect(box(tab, "v2 = p − 3").locator(".gradient")).to_have_text("∂L/∂v2 = ?")
    assert "6" not in tab.locator("#rule").text_content() and "× 6" not in tab.locator("#scene").text_content()
    for answer, feedback in (
        ("six", "Type a number"),
        ("-6", "Check the sign"),
        ("1", "Multiply it by the slope"),
        ("9", "Not yet"),
    ):
        tab.fill("#answer", answer)
        tab.keyboard.press("Enter")
        expect(tab.locator("#feedback")).to_contain_text(feedback)
    tab.fill("#answer", "12/2")
    tab.click("#check")
    expect(box(tab, "v2 = p − 3").locator(".gradient")).to_have_text("∂L/∂v2 = 6")
    tab.keyboard.press("Enter")  # the focus has gone to Next
    tab.click("#show")
    tab.click("#next")
    box(tab, "x").click()
    expect(tab.locator("#paths")).to_contain_text("once its gradient is complete")
    tab.fill("#answer", "12")
    tab.keyboard.press("Enter")
    expect(tab.locator("#feedback")).to_contain_text("Add it to the 1")
    for answer in "13,0", "18":
        tab.fill("#answer", answer)
        tab.keyboard.press("Enter")
    expect(tab.locator("#paths h2")).to_have_text("∂L/∂x = 18")


def test_an_untrusted_notebook_still_has_the_steps():
    shown = viz.explore(neuron())._repr_html_()
    assert "∂L/∂w += ∂L/∂p × x = 6 × 2 = 12" in shown.partition("</iframe>")[2]


def test_practice_asks_once_for_an_operand_that_is_used_twice(visit):
    x = Value(3, label="x")
    tab = visit(viz.explore(x * x, practice=True).html)
    tab.keyboard.press("End")
    tab.fill("#answer", "2*3")
    tab.keyboard.press("Enter")
    expect(box(tab, "x").locator(".gradient")).to_have_text("∂out/∂x = 6")
