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


def test_an_arrow_names_its_local_derivative_and_points_backward_during_its_step(visit):
    tab = visit(viz.explore(neuron()).html)
    tab.click("#next")
    expect(tab.locator(".arrow.current")).to_have_count(2)
    expect(tab.locator(".arrow.backward")).to_have_count(0)
    tab.keyboard.press("End")
    expect(tab.locator("#scene")).to_contain_text("∂v3/∂v2 = 6")
    expect(tab.locator(".label.backward")).to_have_text(["6 × 2 = 12", "6 × 3 = 18"])
    line = tab.locator("#scene .arrow.backward path").first
    expect(line).to_have_css("marker-start", 'url("#backward-tip")')
    expect(line).to_have_css("marker-end", "none")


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
    assert "6" not in tab.locator("#rule").text_content() and "= 6" not in tab.locator("#scene").text_content()
    for answer, feedback in (
        ("six", "Type a number"),
        ("-6", "Check the sign"),
        ("1", "Multiply it by the local derivative"),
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


def practise(visit, result):
    tab = visit(viz.explore(result, practice=True).html)
    tab.keyboard.press("End")
    return tab


def response(tab, answer):
    """The question is put afresh, and answered."""
    tab.click("#previous")
    tab.click("#last")
    tab.fill("#answer", answer)
    tab.keyboard.press("Enter")
    return " ".join(tab.locator("#rule .right, #feedback").all_inner_texts())


def test_an_answer_is_read_rightly_or_refused(visit):
    tab = practise(visit, Value(1) * -1.5)
    right = ["−1,5", "(0.75)(−2)", "-3(.5)", "-3/(4*0.5)", "-6/2/2", "1 - 5 × 0.5", "-(1 + 1/2)", "-15E-1", "3 ÷ -2"]
    wrong = ["(-1.)(5)", "(-1.5)(2)", "-3/(2*2)*4", "-(1)-(5)", "-0,150"]
    unreadable = ["", "-1. 5", "-1 1/2", "-0x3/2", "(-1.5", "-1.5)", "-1.5.0", "-1/0", "-1.5x", "-3**1/2", "-15e - 1"]
    verdicts = {"Right": right, "Not yet": wrong, "Type a number": unreadable}
    verdicts |= {"1.500 or 1500": ["-1,500"], "a/(b × c)": ["-3/2(1)"]}
    for verdict, answers in verdicts.items():
        assert [answer for answer in answers if verdict not in response(tab, answer)] == []


@pytest.mark.parametrize(
    "first, second, verdicts",
    [
        (100, 101, {"-1": "Right", "+1": "Check the sign", "0": "Not yet", "-1.2": "Not yet"}),
        (100.123, 101.456, {"100.1 - 101.5": "Right", "-1.333": "Right", "1.333": "Check the sign"}),
        (1.0001, 1.0002, {"-0.0001": "Right", "0.0001": "Check the sign", "0": "rounded too much"}),
        (0.1 + 0.2, 0.3, {"0": "Right", "0.001": "Not yet"}),
    ],
)
def test_a_sum_that_cancels_is_judged_by_its_own_size(visit, first, second, verdicts):
    x = Value(1, label="x")
    tab = practise(visit, x * first - x * second)
    for answer, verdict in verdicts.items():
        assert verdict in response(tab, answer)


def test_keys_and_clicks_in_practice_lose_nothing(visit):
    tab = visit(viz.explore(Value(3, label="w") * Value(2, label="x") + 1, practice=True).html)
    tab.locator("#slider").fill("4")
    tab.fill("#answer", "1")
    tab.keyboard.press("Enter")
    expect(tab.locator("#rule .right")).to_be_visible()
    expect(tab.locator("#position")).to_have_text("backward, step 1 of 2")
    tab.keyboard.press("Enter")
    tab.keyboard.type("2\n7")
    expect(tab.locator("#rule .right")).to_be_visible()
    box(tab, "w").click()
    expect(tab.locator("#answer")).to_have_value("7")
    tab.press("#answer", "Enter")
    expect(tab.locator("#feedback")).to_contain_text("Not yet")
    expect(tab.locator("#rule .right")).to_have_count(0)
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#position")).to_have_text("backward, step 2 of 2")
    tab.fill("#answer", "")
    for step in 1, 0:
        tab.keyboard.press("ArrowLeft")
        expect(tab.locator("#position")).to_have_text(f"backward, step {step} of 2")


@pytest.mark.parametrize("precision", [4, 8, 15])
@pytest.mark.parametrize("width", [2, 8])
def test_no_number_is_overprinted(visit, precision, width):
    output = nn.MLP(2, [width, 1], activation="tanh", seed=1)([1 / 3, -2 / 7])
    tab = visit(viz.explore((output / 7e3 - 1 / 3) ** 2, precision=precision).html)
    overprinted = """() => Array.from({length: Number(document.querySelector("#slider").max)}, () => {
        document.querySelector("#next").click();
        const all = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.getBBox().width);
        const [texts, frames] = [all("#scene text:not(.opener *, .heading)"), all("#scene rect")];
        const areas = new Map([...texts, ...frames].map((one) => [one, one.getBoundingClientRect()]));
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
        const holds = (a, b) => a.left <= b.left && b.right <= a.right;
        const clash = (text, other) => other.tagName === "rect" && other.parentNode === text.parentNode
            ? !holds(areas.get(other), areas.get(text))
            : other !== text && meet(areas.get(text), areas.get(other));
        return texts.filter((text) => [...areas.keys()].some((other) => clash(text, other))).map((t) => t.textContent);
    }).flat()"""
    assert tab.evaluate(overprinted) == []
    tab.click("#first")
    tab.click("#fit")
    tab.locator(".opener").last.click()
    assert tab.evaluate(overprinted) == []


def test_the_history_is_written_less_often_than_safari_allows_and_ends_up_right(browser, tmp_path):
    viz.explore(neuron(), tmp_path / "page.html")
    tab = browser.new_page()
    tab.clock.install(time=0)
    tab.goto((tmp_path / "page.html").as_uri())
    tab.clock.pause_at(3600)
    tab.evaluate("""() => {
        const write = history.replaceState.bind(history);
        window.writes = 0;
        history.replaceState = (...details) => { writes++; write(...details); };
        let count = 0;
        window.stepping = setInterval(() => document.querySelector(count++ % 2 ? "#next" : "#previous").click(), 100);
    }""")
    tab.clock.run_for(30_000)
    assert 0 < tab.evaluate("clearInterval(stepping), writes") <= 100
    tab.keyboard.press("End")
    tab.clock.run_for(1000)
    assert tab.evaluate("history.state.state.time") == 9
    tab.close()
