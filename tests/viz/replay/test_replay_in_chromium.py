"""The replay's page, on a laptop and on a phone."""

import pytest
from playwright.sync_api import expect

from cleargrad.viz.replay import page_of


@pytest.fixture(params=[(1280, 720), (390, 760)], ids=["laptop", "phone"])
def tab(request, browser, tmp_path, record, descent):
    tab, noise = browser.new_page(viewport=dict(zip(["width", "height"], request.param))), []
    tab.on("console", lambda message: noise.append(message.text))
    tab.on("pageerror", lambda error: noise.append(error))
    page_of(record(descent)[0]).save(tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())
    yield tab
    tab.close()
    assert noise == []


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def test_stepping_by_turn_line_and_rule(tab):
    press(tab, "PageDown", "PageDown")
    expect(tab.locator("#turn")).to_have_text("Turn 2 of 6 loss 0.16")
    press(tab, *["ArrowDown"] * 5)
    expect(tab.locator(".running code")).to_have_text("L.backward()")
    expect(tab.locator(".origin code")).to_have_text("z = w * 2")
    expect(tab.locator("#rule")).to_contain_text("∂L/∂w += ∂L/∂z × 2 = −0.8 × 2 = −1.6")
    press(tab, "ArrowRight")
    expect(tab.locator(".box.current .number")).to_have_text("1.46")
    tab.locator(".box.current").click()
    expect(tab.locator(".origin code")).to_have_text("w = Value(0.5)")
    expect(tab.locator(".chain")).to_have_text("∂L/∂w = ∂L/∂e · ∂e/∂z · ∂z/∂w")
    press(tab, "ArrowLeft")
    expect(tab.locator(".origin code")).to_have_text("z = w * 2")
    press(tab, "ArrowRight")
    tab.locator(".source-line code", has_text="e = z - 3").click()
    expect(tab.locator(".box.of-line .title")).to_have_text("e = z − 3")
    tab.reload()
    expect(tab.locator("#rule h2")).to_have_text("Update w")


def test_practice_asks_and_the_variables_do_not_tell(tab):
    tab.click("#practice")
    assert set(tab.locator("#variables td:nth-child(3)").all_text_contents()) == {"?"}
    tab.fill("#answer", "-4")
    press(tab, "Enter")
    expect(tab.locator(".right")).to_be_visible()


def test_text_stays_text_and_nothing_is_clipped_at_any_step(tab):
    clipped = tab.evaluate("""() => {
      const [found, slider] = [[], document.querySelector("#slider")];
      while (slider.value !== slider.max) {
        dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        for (const part of document.querySelectorAll("button, footer, #turn, .running, .box.current")) {
          const { left, top, right, bottom } = part.getBoundingClientRect();
          if (left < 0 || top < 0 || right > innerWidth + 1 || bottom > innerHeight + 1) found.push(part.outerHTML);
        }
        for (const pane of document.querySelectorAll("html, #source, #variables, #printed-pane, footer"))
          if (pane.scrollWidth > pane.clientWidth) found.push(pane.id);
      }
      return found;
    }""")
    assert clipped == []
    expect(tab.locator("#printed")).to_contain_text("</script><b>turn</b> 5")
    expect(tab.locator("#source")).to_contain_text('"</script><b>turn</b>"')
    expect(tab.locator("b")).to_have_count(0)


def test_a_reload_does_not_give_the_answer_away(tab):
    tab.click("#practice")
    tab.wait_for_function("history.state?.state.isPractising")
    tab.reload()
    expect(tab.locator("#answer")).to_be_visible()


def test_the_turns_that_are_left_out_are_a_step_of_their_own(tab):
    press(tab, *["PageDown"] * 4)
    expect(tab.locator("#rule h2")).to_have_text("Turns 4 to 5 are left out")
    expect(tab.locator("#turn")).to_have_text("The loss over 6 turns")
    press(tab, "PageDown")
    expect(tab.locator("#turn")).to_contain_text("Turn 6 of 6")
