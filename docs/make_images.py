"""Makes the docs' pictures, from their own examples."""

import re
import shutil
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

from cleargrad import nn, viz
from cleargrad.viz.playground import start
from cleargrad.viz.playground.server import Server
from cleargrad.viz.replay import Recorder, page_of

IMAGES = Path(__file__).resolve().parent / "images"


def draw_an_example(page: str, picture: str) -> None:
    """Run the example on this page that writes this picture, with the picture sent here."""
    text = (IMAGES.parent / page).read_text(encoding="utf-8")
    example = next(code for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL) if f'"{picture}"' in code)
    exec(example.replace(f'"{picture}"', repr(str(IMAGES / picture))), {"nn": nn, "viz": viz, "__name__": "example"})


def photograph_the_page() -> None:
    """A small network halfway through its backward pass, with one neuron's paths showing."""
    model = nn.MLP(2, [3, 2, 1], activation="tanh", seed=0)
    L = nn.mse(model([1.0, -2.0]), 1.0)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        viz.explore(L, Path(folder) / "page.html", precision=3)
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_viewport_size({"width": 1400, "height": 560})
        tab.goto((Path(folder) / "page.html").as_uri())
        tab.locator("#slider").fill("32")
        tab.locator(".box", has_text="layer0.neuron0").click()
        tab.screenshot(path=IMAGES / "page.png")


def photograph_the_replay() -> None:
    """The first example of debugging.md, in the backward pass of its second turn, with the chain of w showing."""
    text = (IMAGES.parent / "debugging.md").read_text(encoding="utf-8")
    script = re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0]
    recorder = Recorder("neuron.py", script)
    recorder.run(compile(script, "neuron.py", "exec"), {"__name__": "__main__"})
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page_of(recorder).save(Path(folder) / "page.html")
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto((Path(folder) / "page.html").as_uri())
        for key in ["PageDown"] * 2 + ["ArrowDown"] * 5:
            tab.keyboard.press(key)
        tab.locator(".box").filter(has=tab.get_by_text("w", exact=True)).dispatch_event("click")
        for key in "ArrowLeft", "ArrowRight":  # a step marks the line of the current node again
            tab.keyboard.press(key)
        tab.screenshot(path=IMAGES / "replay.png")


def photograph_the_playground() -> None:
    """After 100 epochs."""
    with Server(start()) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_viewport_size({"width": 1366, "height": 768})
        tab.goto(server.url)
        for _ in range(100):
            tab.click("#step")
        tab.select_option("#parameter", label="layer1.neuron1.w1")
        tab.hover("#along")
        tab.screenshot(path=IMAGES / "playground.png")
        server.shutdown()


def photograph_the_scratchpad() -> None:
    """With a network that it has trained. `make site` comes first."""
    files = partial(SimpleHTTPRequestHandler, directory=str(IMAGES.parent.parent / "out" / "site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_viewport_size({"width": 1280, "height": 480})
        tab.goto(f"http://127.0.0.1:{server.server_port}/scratchpad.html")
        tab.select_option("#examples", label="Learn XOR")
        tab.click("#run-code")
        tab.wait_for_selector("#output img")
        tab.screenshot(path=IMAGES / "scratchpad.png")
        server.shutdown()


if __name__ == "__main__":
    draw_an_example("../README.md", "neuron.svg")
    for picture in "neurons.svg", "attention.svg", "recurrence.svg":
        draw_an_example("drawing.md", picture)
    draw_an_example("micrograd.md", "mine.svg")
    photograph_the_page()
    photograph_the_replay()
    photograph_the_playground()
    photograph_the_scratchpad()
