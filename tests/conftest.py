import os
from pathlib import Path

import pytest
from servers import KafkaCluster, RedisServer, Service, find_program

import essential as es


@pytest.fixture(scope="session")
def shared():
    """The public data. Where DYNGRAPH_REQUIRE_DATA is set, as in CI, its absence is a failure."""
    folder = Path(os.environ.get("DYNGRAPH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "streams").is_dir():
        give_up = pytest.fail if os.environ.get("DYNGRAPH_REQUIRE_DATA") else pytest.skip
        give_up(f"no public data at {folder}; set DYNGRAPH_DATA")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """So that no test reads or fills the cache of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DYNGRAPH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def diamond():
    return find_program("diamond")


@pytest.fixture(scope="session")
def synthetic_files(tmp_path_factory):
    return es.write_synthetic(tmp_path_factory.mktemp("synthetic"), n_proteins=600)


@pytest.fixture(scope="session")
def synthetic(synthetic_files):
    data = es.Dataset.read(**synthetic_files.inputs)
    return data, es.read_labels(synthetic_files.labels, data)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def command(capsys):
    """Run a command line in this process. Returns its exit status, its output and its notes."""
    from dyngraph.cli import main as dyngraph
    from essential.cli import main as essential

    def command(program, *arguments):
        with pytest.raises(SystemExit) as stop:
            {"dyngraph": dyngraph, "essential": essential}[program]([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    # The headless shell opens a page in two thirds of the processor time that the whole browser takes.
    program = find_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--no-pings"])


@pytest.fixture
def browse(chromium):
    """Open a file offline. The test fails on any console message, error, dialog or request for something else."""
    context, trouble = chromium.new_context(offline=True), []

    def browse(path, view=""):
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on(
            "request",
            lambda request: request.url.startswith((path.as_uri(), "data:", "blob:")) or trouble.append(request.url),
        )
        page.goto(path.as_uri() + view)
        return page

    yield browse
    context.close()
    assert trouble == []


@pytest.fixture
def serve(tmp_path):
    """Start ``dyngraph serve`` on a free port, with its state in ``tmp_path / "state"``."""
    started = []

    def serve(*arguments, state="state", **options):
        started.append(Service(tmp_path / state, *arguments, **options))
        return started[-1]

    yield serve
    for service in started:
        service.kill()


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path)
    yield server
    server.kill()


@pytest.fixture
def kafka():
    cluster = KafkaCluster()
    yield cluster
    cluster.close()
