import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import cleargrad as cg
from cleargrad import nn, viz

expect.set_options(timeout=15_000)


@pytest.fixture
def visit(browser, serve):
    """Opens a playground. Afterwards, checks that it raised nothing and asked no other host for anything."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(15_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on(
        "request", lambda request: re.match("(blob:)?http://127.0.0.1:", request.url) or faults.append(request.url)
    )

    def opened(link="", server=None, size=None):
        tab = context.new_page()
        if size:
            tab.set_viewport_size(size)
        tab.goto((server or serve()).url + link)
        tab.wait_for_selector(".unit:visible")
        return tab

    yield opened
    context.close()
    assert faults == []


def epoch(tab):
    return int(tab.text_content("#epoch").replace(",", ""))


def play_until(tab, count):
    tab.click("#run")
    tab.wait_for_function(f"() => document.querySelector('#epoch').textContent.replaceAll(',', '') >= {count}")
    tab.click("#run")
    tab.wait_for_timeout(200)


def pixels(tab, selector):
    return tab.locator(selector).first.evaluate("(canvas) => canvas.toDataURL()")


def changes(tab, look, act):
    before = look()
    act()
    for _ in range(150):
        if look() != before:
            return True
        tab.wait_for_timeout(50)
    return False


def widths(tab):
    return tab.locator(".edge .line").evaluate_all("(lines) => lines.map((line) => line.getAttribute('stroke-width'))")


def drop(tab, name, text):
    files = tab.evaluate_handle(
        "([name, text]) => { const t = new DataTransfer(); t.items.add(new File([text], name)); return t; }",
        [name, text],
    )
    tab.dispatch_event("#playground", "drop", {"dataTransfer": files})


def test_it_opens_on_xor_in_one_screen_and_plays_steps_and_resets(visit):
    tab = visit()
    expect(tab.locator("[data-set=xor]")).to_have_attribute("aria-pressed", "true")
    assert tab.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [1366, 768]
    first = tab.text_content("#training-loss")
    for part in "#surface", ".unit:has(.bias) canvas", "#loss-chart", "#gradient-chart":
        assert changes(tab, lambda part=part: pixels(tab, part), lambda: tab.click("#step"))
    expect(tab.locator("#epoch")).to_have_text("4")
    tab.select_option("#pace", "full")
    play_until(tab, 300)
    stopped_at = epoch(tab)
    assert (
        float(tab.text_content("#training-loss")) < 0.05
        and float(tab.text_content("#test-accuracy").split("%")[0]) > 95
    )
    tab.wait_for_timeout(200)
    assert epoch(tab) == stopped_at
    tab.click("#reset")
    expect(tab.locator("#training-loss")).to_have_text(first)


def test_data_features_layers_and_settings_all_go_into_the_link(visit):
    tab = visit()
    for name in "circle", "clusters", "plane", "hills", "spiral":
        assert changes(tab, lambda: pixels(tab, "#points"), lambda name=name: tab.click(f"[data-set={name}]"))
    for slider, share in ("#noise", "20"), ("#share", "80"):
        assert changes(tab, lambda: pixels(tab, "#points"), lambda slider=slider, share=share: tab.fill(slider, share))
    for control, edges in (
        ("#feature-sinx1", 22),
        ("#more-neurons-2", 27),
        ("#more-layers", 36),
        ("#fewer-neurons-1", 30),
        ("#fewer-layers", 21),
    ):
        tab.click(control)
        expect(tab.locator(".edge")).to_have_count(edges)
    for menu, choice in {
        "activation": "relu",
        "lr": "0.01",
        "batch": "32",
        "optimizer": "adam",
        "l1": "0.001",
        "l2": "0.01",
    }.items():
        tab.select_option(f"#{menu}", choice)
    tab.fill("#seed", "42")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(
        re.compile(
            "data=spiral&noise=20&share=80&seed=42&features=x1,x2,sinx1&layers=3,3&activation=relu&optimizer=adam&lr=0.01&batch=32&l1=0.001&l2=0.01"
        )
    )
    other = visit("#" + tab.url.partition("#")[2])
    for page in tab, other:
        page.click("#step")
        expect(page.locator("#epoch")).to_have_text("1")
    assert other.text_content("#test-loss") == tab.text_content("#test-loss")


def test_a_reply_leaves_a_seed_that_is_being_typed(visit):
    tab = visit()
    tab.locator("#seed").press_sequentially("4")
    typed = tab.input_value("#seed")
    tab.evaluate("document.getElementById('more-layers').click()")
    expect(tab).to_have_url(re.compile(r"layers=4,2,\d"))
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(re.compile(f"seed={typed}&"))


def test_the_link_has_a_change_that_was_made_just_before(visit):
    tab = visit()
    tab.evaluate("for (const id of ['more-layers', 'share-link']) document.getElementById(id).click()")
    assert re.search(r"layers=4,2,\d", tab.input_value("#link"))
    expect(tab.locator("#left-out")).to_have_count(0)


def test_sharing_after_a_change_in_mid_run_says_that_the_run_differs(visit):
    tab = visit()
    tab.click("#step")
    tab.select_option("#lr", "0.3")
    tab.click("#share-link")
    expect(tab.locator("#left-out")).to_contain_text("You changed the learning rate")


def test_a_link_to_an_own_model_says_so_where_the_model_is_not(visit, serve):
    tab = visit(server=serve(nn.MLP(2, [3, 1], seed=0)))
    expect(visit("#" + tab.url.partition("#")[2]).locator("#alert")).to_contain_text("sender's own model")


def test_runs_outlive_reloads_and_other_tabs(visit, serve, penguins_csv):
    server = serve()
    first, second = visit(server=server), visit(server=server)
    drop(first, "penguins.csv", penguins_csv.read_text())
    expect(first.locator("#legend")).to_contain_text("Adelie")
    for count in range(1, 10):
        second.click("#step")
        expect(second.locator("#epoch")).to_have_text(str(count))
        second.reload()
    first.click("#step")
    expect(first.locator("#epoch")).to_have_text("1")
    first.reload()
    expect(first.locator("#epoch")).to_have_text("1")
    expect(first.locator("#legend")).to_contain_text("Adelie")
    with first.expect_popup() as opening:  # it gets a copy of the storage, as a duplicated tab does
        first.evaluate("open(location.pathname + location.search)")
    expect(opening.value.locator("[data-set=xor]")).to_have_attribute("aria-pressed", "true")


def hold_messages(tab):
    """Each of the page's messages then waits in the list, until the test lets it go on."""
    held = []
    tab.route("**/message*", lambda route: held.append(route))
    return held


def let_one_through(tab, held):
    while not held:
        tab.wait_for_timeout(10)
    with tab.expect_response("**/message*"):
        held.pop().continue_()
    tab.evaluate("async () => { for (const _ of 'abcde') await new Promise(requestAnimationFrame); }")


def test_quick_clicks_all_count(visit):
    tab = visit()
    held, off = hold_messages(tab), tab.locator(".unit[aria-checked=false]")
    for feature in off.all():
        feature.click()
    for _ in range(2):
        tab.click("#more-layers")
    for _ in range(7):
        let_one_through(tab, held)
    expect(off).to_have_count(0)
    expect(tab).to_have_url(re.compile("layers=4,2,2,2&"))


def test_a_reply_takes_back_no_later_click(visit):
    tab = visit()
    drop(tab, "t.csv", "a,b,c,d,y\n" + "".join(f"{n % 7},{n % 5},{n % 3},{n % 11},{n * n}\n" for n in range(40)))
    expect(tab.locator("#columns :checked")).to_have_count(4)
    held, boxes = hold_messages(tab), tab.locator("#columns input")
    boxes.nth(0).click()
    boxes.nth(1).click()
    let_one_through(tab, held)
    boxes.nth(2).click()
    for _ in range(2):
        let_one_through(tab, held)
    expect(tab.locator(".unit .name")).to_have_text(["d"])


@pytest.mark.parametrize("seed, outcome", [("1,000", "seed=1000&"), ("1.000", "seed=1&")])
def test_the_click_that_ends_the_typing_of_a_seed_counts_and_hides_no_refusal(visit, seed, outcome):
    tab = visit()
    held = hold_messages(tab)
    tab.fill("#seed", seed)
    tab.hover("#feature-sinx1")
    tab.mouse.down()
    let_one_through(tab, held)
    tab.mouse.up()
    let_one_through(tab, held)
    expect(tab).to_have_url(re.compile(f"{outcome}features=x1,x2,sinx1&"))
    expect(tab.locator("#alert")).to_be_visible(visible=seed == "1.000")


@pytest.mark.parametrize("width", [1280, 850, 390])
def test_the_largest_network_is_all_in_view(visit, width):
    tab = visit("#layers=12,12,12,12,12,12", size={"width": width, "height": 800})
    tab.locator("#network").evaluate("(network) => network.scrollIntoView({block: 'center'})")
    for part in tab.locator(".unit").last, tab.locator(".column").last:
        expect(part).to_be_in_viewport(ratio=0.99)
    for layer in range(1, 7):
        tab.click(f"#fewer-neurons-{layer}")
    expect(tab).to_have_url(re.compile("layers=11,11,11,11,11,11&"))


AS_SAFARI_17 = """
delete CanvasRenderingContext2D.prototype.reset;
const [replace, times] = [history.replaceState.bind(history), []];
history.replaceState = (...given) => {
  times.push(performance.now());
  if (times.at(-1) - times.at(-101) < 30_000) throw new DOMException("100 times per 30 seconds", "SecurityError");
  replace(...given);
};
"""


def test_it_keeps_within_safaris_limits(visit):
    tab = visit()
    tab.add_init_script(AS_SAFARI_17)
    tab.reload()
    tab.wait_for_selector(".unit:visible")
    tab.evaluate(
        "for (let n = 0; n < 151; n++) document.getElementById(`show-${n % 2 ? 'weights' : 'gradients'}`).click()"
    )
    expect(tab).to_have_url(re.compile("edges=gradients"))


def test_a_teacher_hides_controls(visit):
    tab = visit()
    tab.click("#share-link")
    for name in "learning rate", "layers", "features":
        tab.locator("dialog").get_by_label(name, exact=True).uncheck()
    student = visit("#" + tab.input_value("#link").partition("#")[2])
    assert [student.locator(part).is_visible() for part in ("#lr", "#more-layers", "#feature-x1", "#batch")] == [
        False,
        False,
        False,
        True,
    ]


def test_a_neuron_is_enlarged_and_a_weight_is_looked_into_and_set(visit):
    tab = visit("#layers=1")
    assert changes(tab, lambda: pixels(tab, "#surface"), lambda: tab.get_by_label("layer0.neuron0 (tanh)").hover())
    expect(tab.locator("#plot-title")).to_contain_text("layer0.neuron0")
    assert pixels(tab, "#surface") == pixels(tab, ".unit:has(.bias) canvas")
    edge = tab.locator(".edge .halo").last.bounding_box()
    tab.mouse.click(edge["x"] + edge["width"] / 2, edge["y"] + edge["height"] / 2)
    expect(tab.locator("#parameter option:checked")).to_have_text("layer1.neuron0.w0")
    expect(tab.locator("#slope")).to_contain_text("next step")
    tab.fill("#weight", "0")
    assert changes(tab, lambda: widths(tab), lambda: tab.keyboard.press("Enter"))
    expect(tab.locator("#training-loss")).to_have_text(f"{np.log(2):.4g}")
    expect(tab.locator("#findings")).to_contain_text("no gradient: layer0")
    assert changes(tab, lambda: widths(tab), lambda: tab.click("#show-gradients"))
    assert widths(tab) == ["0.7", "0.7", widths(tab)[2]] != ["0.7"] * 3
    assert changes(tab, lambda: tab.input_value("#weight"), lambda: tab.click("#along", position={"x": 5, "y": 20}))


def test_a_data_point_opens_its_backward_pass_at_the_current_weights(visit, serve):
    model = nn.MLP(2, [2, 1], activation="tanh", seed=0)
    tab = visit(server=serve(model, [[0, 0], [1, 2], [2, 4]], [0, 1, 0]))
    play_until(tab, 3)
    tab.click("#points")
    expect(tab.locator("dialog h2").first).to_contain_text("Row 1")
    tab.keyboard.press("End")
    tab.click("#fit")
    loss = nn.binary_cross_entropy(model([1, 2]), 1)
    expect(tab.locator(".box", has_text="loss =").locator(".number")).to_have_text(f"{loss.data:.4g}")
    tab.keyboard.press("Escape")
    expect(tab.locator("dialog")).to_have_count(0)


def test_back_in_time_and_taking_it_with_you(visit, tmp_path):
    tab = visit("#pace=500")
    play_until(tab, 60)
    tab.fill("#time", "20")
    expect(tab.locator("#epoch")).to_have_text("20")
    tab.click("#step")
    expect(tab.locator("#time")).to_have_attribute("max", "21")
    tab.click("#export")
    for button, name in ("#save-script", "run.py"), ("#save-model", "saved.json"):
        with tab.expect_download() as download:
            tab.click(button)
        download.value.save_as(tmp_path / name)
    exec((tmp_path / "run.py").read_text().replace('"model.json"', repr(str(tmp_path / "again.json"))), {})
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads((tmp_path / "saved.json").read_text())


def test_a_dropped_table_and_its_columns(visit, penguins_csv):
    tab = visit("#pace=full")
    drop(tab, "penguins.csv", penguins_csv.read_text().replace(",", ";").replace(".", ","))
    expect(tab.locator("#notes")).to_contain_text("333 rows. 11 left out")
    for name in "island", "sex":
        tab.locator("#columns").get_by_label(name).click()
    expect(tab.locator("#notes")).to_contain_text("342 rows. 2 left out")
    expect(tab.locator("#legend")).to_have_text("species:AdelieChinstrapGentoo")
    play_until(tab, 60)
    assert float(tab.text_content("#test-accuracy").split("%")[0]) > 95
    assert changes(tab, lambda: pixels(tab, "#points"), lambda: tab.select_option("#up", label="body_mass_g"))
    tab.select_option("#target", "body_mass_g")
    expect(tab.locator("#task")).to_have_value("amounts")
    for count, name in enumerate(["year", "bill_length_mm", "bill_depth_mm"]):
        tab.locator("#columns").get_by_label(name).click()
        expect(tab.locator(".unit .name")).to_have_count(3 - count)
    expect(tab.locator("#legend")).to_contain_text("the model's curve")
    tab.locator("#columns").get_by_label("flipper_length_mm").click()
    expect(tab.locator("#alert")).to_contain_text("At least one column")
    expect(tab.locator("#columns").get_by_label("flipper_length_mm")).to_be_checked()
    tab.set_input_files("#file", {"name": "big.csv", "mimeType": "text/csv", "buffer": b"1,2\n" * 1_300_000})
    expect(tab.locator("#alert")).to_contain_text("The limit is 5 MB")


def test_names_from_a_file_stay_text(visit):
    tab, name = visit(), "<img src=x onerror=alert(1)></script>"
    drop(tab, f"{name}.csv", f"{name},<b>b</b>,c\n" + "".join(f"{n},{n % 3},<i>{n % 2}</i>\n" for n in range(20)))
    expect(tab.locator(".unit .name").first).to_have_text(name)
    tab.focus("#points")
    tab.keyboard.press("ArrowRight")
    tab.keyboard.press("Enter")
    expect(tab.locator("dialog h2").first).to_contain_text(name)
    assert tab.locator("img").count() == 0 and "<i>0</i>" in tab.text_content("#legend")


def test_the_users_penguins(visit, serve, penguins_csv):
    table = pd.read_csv(penguins_csv).dropna()
    X, species = table.iloc[:, 2:6], table["species"]
    model = nn.Sequential(nn.Standardize(X), nn.MLP(4, [20, 3], seed=0))
    server = serve(model, X, species)
    tab = visit("#pace=full", server)
    expect(tab.locator(".column").nth(1)).to_contain_text("12 of 20 neurons")
    play_until(tab, 40)
    assert (np.unique(species)[model.predict(X).argmax(axis=1)] == species).mean() > 0.97

    second, trained = visit(server=server), cg.data(model.parameters())
    tab.click("#step")
    expect(tab.locator("#alert")).to_contain_text("another tab")
    assert epoch(second) == epoch(tab) and (cg.data(model.parameters()) == trained).all()
    tab.click("#remedy")
    expect(tab.locator("#alert")).to_be_hidden()


def test_divergence_and_a_lost_connection_say_so(visit):
    tab = visit("#data=plane&activation=linear&lr=10")
    tab.click("#run")
    expect(tab.locator("#alert")).to_contain_text("diverged")
    expect(tab.locator("#run")).to_have_text("Play")
    tab.select_option("#lr", "0.001")
    tab.click("#reset")
    expect(tab.locator("#alert")).to_be_hidden()
    play_until(tab, 2)
    reached = epoch(tab)
    tab.route("**/message*", lambda route: route.abort())
    tab.click("#run")
    expect(tab.locator("#alert")).to_contain_text("connection to Python is lost")
    tab.unroute("**/message*")
    tab.click("#remedy")
    expect(tab.locator("#alert")).to_be_hidden()
    assert epoch(tab) == reached


def test_by_keyboard_and_on_a_phone(visit):
    tab = visit(size={"width": 390, "height": 844})
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    for part in "#run", "#surface":
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    tab.keyboard.press(" ")
    expect(tab.locator("#epoch")).not_to_have_text("0")
    tab.keyboard.press(" ")
    reached = set()
    for _ in range(70):
        tab.keyboard.press("Tab")
        reached.add(tab.evaluate("document.activeElement.id"))
    assert {"run", "lr", "open", "feature-x1x2", "more-neurons-1", "points", "time", "parameter", "export"} <= reached
    tab.focus("#more-neurons-1")
    for edges in 22, 26:
        tab.keyboard.press("Enter")
        expect(tab.locator(".edge")).to_have_count(edges)


def test_toy_sets_are_what_their_names_say():
    X, y = viz.toy_data("xor")
    assert (y == (X.prod(axis=1) > 0)).all()
    X, y = viz.toy_data("circle")
    assert (y == (np.hypot(*X.T) < 3)).all() and y.mean() == 0.5
