import http.client
import os
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from cleargrad.cli import main


def request(url, method="GET", path="/", query=None, body=None, **headers):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    headers = {name.replace("_", "-"): text.format(port=address.port) for name, text in headers.items()}
    connection.request(method, f"{path}?{address.query if query is None else query}", body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_only_its_own_page_with_the_token_is_answered(serve):
    server = serve()
    message = {"method": "POST", "path": "/message", "body": '{"do": "open"}'}
    assert server.server_address[0] == "127.0.0.1" and request(server.url)[1].startswith("<!doctype html>")
    assert request(server.url, **message, Origin="http://127.0.0.1:{port}")[0] == 200
    assert request(server.url, Host="localhost:{port}")[0] == 200
    for fault in (
        {"query": ""},
        {"query": "token=%C3%A9"},
        {"Host": "example.test:{port}"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
    ):
        assert request(server.url, **fault)[0] == request(server.url, **message, **fault)[0] == 403
    assert request(server.url, path="/../pyproject.toml")[0] == 404
    assert request(server.url, "POST", "/message", Content_Length="999999999")[0] == 413
    for body in "{", "[]", "[" * 100_000:
        assert '"error"' in request(server.url, "POST", "/message", body=body)[1]


SCRIPT = """
from cleargrad import nn, viz
model = nn.Neuron(1, nonlin=False, seed=0)
viz.playground(model, [0, 1, 2], [1, 3, 5], optimizer=nn.SGD(model.parameters(), 0.1))
print(model.predict([10]).round())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.parametrize(
    "arguments, last_words", [(["-m", "cleargrad", "playground", "--no-browser"], ""), (["-c", SCRIPT], "[21.]\n")]
)
def test_it_prints_its_url_and_returns_on_ctrl_c(arguments, last_words):
    environment = os.environ | {"BROWSER": "true"}
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        url = process.stdout.readline().strip()
        for body in '{"do": "open"}', '{"do": "train", "epochs": 200, "seconds": 1}':
            assert '"frame"' in request(url, "POST", "/message", body=body)[1]
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (last_words, 0)


def test_the_commands_mistakes(serve, tmp_path, capsys):
    (tmp_path / "empty.csv").touch()
    port = str(serve().server_address[1])
    for arguments, cause in [
        (["nowhere.csv"], "No such file"),
        ([str(tmp_path / "empty.csv")], "is empty"),
        (["--port", port], "Choose another"),
        (["--port", "70000"], "65535"),
    ]:
        with pytest.raises(SystemExit):
            main(["playground", *arguments])
        assert cause in capsys.readouterr().err
