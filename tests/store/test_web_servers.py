"""A store on a web server reads as it does from a folder, and a server's fault is no damage."""

import collections
import contextlib
import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import xarray as xr
from helpers import ROOT, warnings_allowed

import chaoskit

pytestmark = pytest.mark.slow

MAP = "fliptime --grid 128 --t-max 0.5 -o map.zarr"


class Listing(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Hiding(Listing):
    def list_directory(self, _):
        self.send_error(404)


class Forbidding(Hiding):
    def send_error(self, *_):
        super().send_error(403)


class Sizeless(Listing):
    def send_header(self, name, value):
        if name != "Content-Length":
            super().send_header(name, value)

    def do_HEAD(self):
        self.send_error(501)


@contextlib.contextmanager
def serving(handler):
    ThreadingHTTPServer.request_queue_size = 64
    handler = functools.partial(handler, directory=Path.cwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def _with_no_proxy_and_no_pauses(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("chaoskit.store.backends.published.PAUSES", (0, 0, 0))


@pytest.fixture(params=[Listing, Hiding, Forbidding, Sizeless])
def site(request):
    with serving(request.param) as address:
        yield address


@warnings_allowed
@pytest.mark.parametrize("is_released", [False, True])
def test_a_published_store(cli, rough_figures, site, is_released):
    if is_released:
        shutil.copytree(ROOT / "tests/stores/format-1/fliptime.zarr", "map.zarr")
    else:
        cli(MAP)
    url = f"{site}/map.zarr"
    assert chaoskit.open(url).equals(xr.open_zarr("map.zarr"))
    assert cli(f"info {url} --check --json").json["done_fraction"] == 1
    assert cli(f"plot {url} --json").json["figure"] == "map.png"
    assert cli(f"export {url} -o -").out == cli("export map.zarr -o -").out
    assert "can only be read" in cli(f"fliptime --grid 3 --overwrite -o {url}").err
    assert cli(f"info {site}/nothing.zarr").code

    Path("map.zarr/flip_time/c/0/0").unlink()
    assert "damaged, at flip_time/c/0/0" in cli(f"info {url}").err


def breaking_off(handler):
    handler.send_response(200)
    handler.send_header("Content-Length", "1000")
    handler.end_headers()


FAULTS = {
    "503": lambda handler: handler.send_error(503),
    "429": lambda handler: handler.send_error(429),
    "hanging up": lambda _: None,
    "breaking off": breaking_off,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_waited_out(cli, fault):
    asked = collections.Counter()

    class Flaky(Listing):
        def do_GET(self):
            asked[self.path] += 1
            FAULTS[fault](self) if asked[self.path] % 3 else super().do_GET()

        def do_HEAD(self):
            self.send_error(503)

    cli(MAP)
    with serving(Flaky) as site:
        assert chaoskit.open(f"{site}/map.zarr").equals(xr.open_zarr("map.zarr"))
        found = cli(f"info {site}/map.zarr --check --json").json
    assert found["missing"] == found["damaged"] == []


@pytest.mark.parametrize("code", [401, 503])
def test_a_lasting_fault_is_named_and_is_no_lost_file(cli, code):
    class Failing(Listing):
        def send_head(self):
            return self.send_error(code) if "status/c/1/1" in self.path else super().send_head()

    cli(MAP)
    for path in Path("map.zarr/flip_time/c").glob("*/*"):  # these are truly lost
        path.unlink()
    with serving(Failing) as site:
        for line in ("info", "export"):
            reply = cli(f"{line} {site}/map.zarr")
            assert reply.code == 1
            assert f"the server answered {code}" in reply.err


def test_a_proxy_is_heeded_and_its_password_is_never_shown(cli, monkeypatch):
    tunnels = []

    class Proxy(Listing):
        def translate_path(self, path):
            return super().translate_path(path[path.index("/map.zarr") :])

        def do_CONNECT(self):
            tunnels.append(self.path)
            self.send_error(403)

    class Refusing(Listing):
        def send_head(self):
            self.send_error(401)

    cli(MAP)
    with serving(Proxy) as proxy, serving(Refusing) as site:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.replace("//", "//me:hunter2@"))
        assert cli(f"info {site}/map.zarr --check").code == 0
        reply = cli(f"info {site.replace('http', 'https')}/map.zarr")
        assert tunnels == [site.removeprefix("http://")]
        assert "the proxy answered 403" in reply.err
        assert "hunter2" not in reply.err
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert "the server answered 401" in cli(f"info {site}/map.zarr").err


def test_the_signature_in_a_redirect_is_never_shown(cli):
    class Redirecting(Listing):
        def send_head(self):
            self.send_response(302)
            self.send_header(
                "Location", f"{site.replace('http://', 'ftp://me:hunter2@')}/?key=hunter2"
            )
            self.end_headers()

    with serving(Redirecting) as site:
        reply = cli(f"info {site}/map.zarr")
    assert "Cannot read" in reply.err
    assert "hunter2" not in reply.err
