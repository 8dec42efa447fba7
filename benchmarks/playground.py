"""The playground as a student meets it: the command, and its page in Chromium, which must be on PATH.

python benchmarks/playground.py [URL of a playground that is being served, such as the site's]
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from cleargrad import nn, viz

SECONDS = 5
TENSORFLOW_PLAYGROUND = 60  # epochs a second at most, since it does one for each frame

# The epoch's counter is written once for each frame that is drawn.
PLAY = """async (seconds) => {
    const epoch = () => Number(document.querySelector("#epoch").textContent.replaceAll(",", ""));
    const [run, first, started] = [document.querySelector("#run"), epoch(), performance.now()];
    let [frames, last, longest] = [0, started, 0];
    const watch = new MutationObserver(() => {
        [frames, longest, last] = [frames + 1, Math.max(longest, performance.now() - last), performance.now()];
    });
    watch.observe(document.querySelector("#epoch"), { childList: true });
    run.click();
    await new Promise((done) => setTimeout(done, 1000 * seconds));
    run.click();
    watch.disconnect();
    return [(epoch() - first) / seconds, frames / seconds, longest];
}"""
RESHAPE = """async (button) => {
    const started = performance.now();
    const drawn = new Promise((done) => {
        new MutationObserver(done).observe(document.querySelector(".board"), { childList: true });
    });
    document.querySelector(button).click();
    await drawn;
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""
CHANGES = "#more-neurons-1", "#more-neurons-2", "#more-layers", "#feature-x1x2", "#more-layers", "#fewer-neurons-1"


def fit_alone() -> float:
    """Epochs a second of the same problem, with nothing drawn."""
    model, (X, y) = nn.MLP(2, [4, 2, 1], activation="tanh", seed=1), viz.toy_data("xor", rows=250)
    optimizer = nn.SGD(model.parameters(), 0.03)
    for epochs in 500, 5000:
        started = time.perf_counter()
        nn.fit(model, X, y, nn.binary_cross_entropy, epochs, 10, optimizer, progress=False)
    return epochs / (time.perf_counter() - started)


def measure(tab: Any, url: str) -> None:
    """The default problem at full pace, then changes of shape, then a larger network."""
    sizes: list[int] = []
    tab.context.on("response", lambda response: sizes.append(int(response.headers.get("content-length", 0))))
    started = time.perf_counter()
    tab.goto(f"{url}#pace=full")
    tab.click("#step", timeout=60_000)
    tab.wait_for_function("() => document.querySelector('#epoch').textContent === '1'")
    print(f"from opening the page to the first epoch: {time.perf_counter() - started:.2f} s, {sum(sizes) / 1e6:.1f} MB")
    for stretch in "first", "next":
        epochs, frames, longest = tab.evaluate(PLAY, SECONDS)
        print(f"2-4-2-1, the {stretch} {SECONDS} s: {epochs:,.0f} epochs and {frames:.0f} frames a second, ", end="")
        print(f"at most {longest:.0f} ms apart; {epochs / TENSORFLOW_PLAYGROUND:.1f}x TensorFlow Playground's limit")
    waits = [tab.evaluate(RESHAPE, button) for button in CHANGES]
    print(f"a change of shape shows after {statistics.median(waits):.0f} ms, and at worst {max(waits):.0f} ms")
    tab.goto(f"{url}#pace=full&data=spiral&layers=8,8,8,8&optimizer=adam&lr=0.003")
    tab.wait_for_selector("#more-neurons-4 >> nth=0")
    tab.wait_for_timeout(1000)
    print("2-8-8-8-8-1 with Adam: {:,.0f} epochs and {:.0f} frames a second".format(*tab.evaluate(PLAY, SECONDS)))


def megabytes(process: int) -> float:
    """What a process holds, on Linux."""
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * 4096 / 1e6


def main() -> None:
    """Print each figure as it comes."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_viewport_size({"width": 1366, "height": 768})
        if sys.argv[1:]:
            return measure(tab, sys.argv[1])
        print(f"nn.fit alone: {fit_alone():,.0f} epochs a second")
        command = [sys.executable, "-m", "cleargrad", "playground", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                measure(tab, server.stdout.readline().strip())  # type: ignore[union-attr]
                for _ in range(3 * (sys.platform == "linux")):
                    tab.evaluate(PLAY, 2 * SECONDS)
                    print(f"after {tab.text_content('#epoch')} epochs, Python holds {megabytes(server.pid):.0f} MB")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
