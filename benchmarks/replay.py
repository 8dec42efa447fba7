"""What `cleargrad step` costs for 1,000 turns of a 2-4-1 network's hand-written loop.

The targets: recording takes at most 3 times the plain run, the page is under 5 MB, and a key answers within 50 ms.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from cleargrad.viz.replay import Recorder, page_of

SCRIPT = """from cleargrad import nn

X = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
Y = [-1.0, 1.0, 1.0, -1.0]
model = nn.MLP(2, [4, 1], activation="tanh", seed=0)

for turn in range(1000):
    predictions = [model(x) for x in X]
    loss = sum((p - y) ** 2 for p, y in zip(predictions, Y))
    for p in model.parameters():
        p.grad = 0.0
    loss.backward()
    for p in model.parameters():
        p.data -= 0.01 * p.grad
"""

# The milliseconds that each press takes, with the layout that it causes.
PRESS_TO_THE_END = """(key) => {
  const [times, slider] = [[], document.querySelector("#slider")];
  dispatchEvent(new KeyboardEvent("keydown", { key: "Home" }));
  while (slider.value !== slider.max) {
    const start = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}"""


RECORD_ONLY = "import pathlib, cleargrad.viz.replay as replay; replay.run_script(pathlib.Path('xor.py'), [])"


def whole_processes() -> None:
    """The same comparison with the start of Python and the imports, as a user meets it."""
    plain, recorded = [], []
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "xor.py").write_text(SCRIPT)
        for words, seconds in [(["xor.py"], plain), (["-c", RECORD_ONLY], recorded)] * 3:
            start = time.perf_counter()
            subprocess.run([sys.executable, *words], cwd=folder, check=True)
            seconds.append(time.perf_counter() - start)
    print(f"whole process: {min(plain):.2f} s and {min(recorded):.2f} s: {min(recorded) / min(plain):.1f} times")


def main() -> None:
    """Print the figures. Each time is the best of several interleaved runs."""
    code, plain, recorded = compile(SCRIPT, "xor.py", "exec"), [], []
    for _ in range(5):
        recorder = Recorder("xor.py", SCRIPT)
        for execute, seconds in (exec, plain), (recorder.run, recorded):
            start = time.process_time()
            execute(code, {"__name__": "__main__"})
            seconds.append(time.process_time() - start)
    print(f"the loop: plain {min(plain):.2f} s, recorded {min(recorded):.2f} s: {min(recorded) / min(plain):.1f} times")

    whole_processes()

    start = time.perf_counter()
    page = page_of(recorder)
    print(f"the page has {len(page.html.encode()) / 1e6:.1f} MB, and took {time.perf_counter() - start:.1f} s to write")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page.save(Path(folder) / "page.html")
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto((Path(folder) / "page.html").as_uri())
        for key in "ArrowRight", "PageDown":
            times = tab.evaluate(PRESS_TO_THE_END, key)
            print(f"{key}: median {times[len(times) // 2]:.0f} ms, slowest {times[-1]:.0f} ms of {len(times)} presses")


if __name__ == "__main__":
    main()
