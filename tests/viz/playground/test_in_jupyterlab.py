import json
import os
import re
import secrets
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

CELLS = [
    "from cleargrad import nn, viz\nmodel = nn.Neuron(1, nonlin=False, seed=0)\n"
    "viz.playground(model, [0, 1, 2], [1, 3, 5], optimizer=nn.SGD(model.parameters(), 0.1))",
    "print('it predicts', model.predict([10]).round())",
]


@pytest.fixture
def lab(tmp_path):
    """The URL of a notebook in a JupyterLab of its own, which fetches nothing."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)), metadata=kernel),
        tmp_path / "a.ipynb",
    )
    token = secrets.token_hex()
    settings = {
        "ServerApp": {
            "ip": "127.0.0.1",
            "port": 0,
            "allow_root": True,
            "open_browser": False,
            "root_dir": str(tmp_path),
        },
        "IdentityProvider": {"token": token},
        "LabApp": {
            "news_url": None,
            "extension_manager": "readonly",
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    }
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / f".{kind}") for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", f"--config={tmp_path / 'settings.json'}"]
    with subprocess.Popen(command, env=os.environ | folders, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                found[0] for line in server.stderr if (found := re.search(r"http://127.0.0.1:[1-9]\d*", line))
            )
            yield f"{address}/lab/tree/a.ipynb?token={token}"
        finally:
            server.terminate()
            server.communicate()


def test_the_same_page_works_inline_and_trains_the_notebooks_model(lab, browser):
    tab = browser.new_page(viewport={"width": 1280, "height": 800})
    tab.set_default_timeout(60_000)
    tab.goto(lab)
    tab.get_by_text("| Idle").wait_for()
    tab.locator(".jp-Cell .cm-content").first.click()
    tab.keyboard.press("Shift+Enter")
    page = tab.frame_locator("iframe[title='cleargrad playground']")
    page.locator(".unit").first.wait_for()
    page.locator("#pace").select_option("full")
    page.locator("#run").click()
    expect(page.locator("#epoch")).to_have_text(re.compile(r"\d,\d{3}"), timeout=60_000)
    page.locator("#run").click()
    tab.locator(".jp-Cell .cm-content").nth(1).click()
    tab.keyboard.press("Shift+Enter")
    tab.get_by_text("it predicts [21.]").wait_for()

    page.locator("#lr").select_option("10")
    page.locator("#parameter").select_option("0")
    page.locator("#weight").fill("50")
    page.locator("#run").click()
    expect(page.locator("#alert")).to_contain_text("diverged", timeout=60_000)
    expect(page.locator("#alert")).to_be_in_viewport(ratio=0.99)
    tab.close()
