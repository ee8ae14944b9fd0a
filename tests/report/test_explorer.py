"""The explorer in real browsers: what it shows equals the tables, as a file, served, and live."""

import csv
import io
import json
import threading
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from helpers import HOSTILE, random_stream
from servers import behind_nginx, find_program, free_port, wait_until

import dyngraph as dg
from dyngraph.report import explorer

NAMES = {5: "007", 12: HOSTILE[0], 19: HOSTILE[1], 26: HOSTILE[2], 33: "%{x} <b>a very long id, which is never cut</b>"}
EVENTS = [
    (NAMES.get(u, f"n{u}"), NAMES.get(v, f"n{v}"), t + 20) for u, v, t, _ in random_stream(3, 25, 700, 0, reach=4)
]
NODES = {"node": sorted({event[0] for event in EVENTS})}
NODES["team"] = [("red", "<i>blue</i>", "green")[at % 3] for at in range(len(NODES["node"]))]
TOKEN = "a-token-that-is-long-enough"


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.fixture
def run(command, write, tmp_path):
    events, nodes = (
        write("events.csv", as_csv([("u", "v", "t"), *EVENTS])),
        write("nodes.csv", as_csv([NODES, *zip(*NODES.values(), strict=True)])),
    )
    options = "--ttl", 50, "--window", 20, "--remember", 60, "--nodes", nodes
    assert command("dyngraph", "run", events, *options, "--out", tmp_path / "state")[0] == 0
    assert command("dyngraph", "report", tmp_path / "state")[0] == 0
    return dg.read_run(tmp_path / "state")


@pytest.fixture
def visit(chromium):
    """Open an address. The test fails on any error, dialog or request to somewhere else."""
    context, trouble = chromium.new_context(), []

    def visit(url):
        page, own = context.new_page(), ("/".join(url.split("/")[:3]), "data:", "blob:")
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("console", lambda message: "Failed to load resource" in message.text or trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.goto(url)
        return page

    yield visit
    context.close()
    assert trouble == []


def settled(page):
    page.wait_for_selector("#explorer[aria-busy=false]")
    return page


def show(page, **view):
    page.evaluate(
        "view => new Promise(done => { addEventListener('hashchange', done); location.hash = view })", urlencode(view)
    )
    return settled(page)


def downloaded(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_text(encoding="utf-8-sig")


def rows_of(page, table):
    """All of them, by way of the download, in which a formula has an apostrophe in front."""
    _, *rows = csv.reader(io.StringIO(downloaded(page, f"#{table} button:text('CSV')")))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    return [[cell.removeprefix("'") for cell in row] for row in rows]


def traces(page, figure):
    return page.evaluate(f"document.querySelector('#{figure} .plot').data")


def check_a_window(page, run, number):
    snapshot, before = run.window(number), run.window(number - 1)
    largest = max(snapshot.communities, key=lambda community: len(community.core))
    show(page, window=number, community=largest.id)
    assert [page.inner_text(f"#{name}") for name in ("moment", "fact-edges")] == [
        str(snapshot.start),
        str(snapshot.n_edges),
    ]
    expected = [list(row.values()) for row in snapshot.communities_table().drop_columns("internal_weight").to_pylist()]
    for ours, theirs in zip(sorted(rows_of(page, "communities"), key=lambda row: int(row[0])), expected, strict=True):
        assert [cell if at == 5 else float(cell) for at, cell in enumerate(ours)] == pytest.approx(theirs, abs=0.0051)
    dots = {
        (dot["community"], dot["node"])
        for trace in traces(page, "map")
        for dot in trace.get("customdata", ())
        if "node" in dot
    }
    assert dots == {(community.id, node) for community in snapshot.communities for node in community.core}

    members = rows_of(page, "members")
    assert {node for node, role, *_ in members if role == "core"} == largest.core
    assert {node for node, role, *_ in members if role == "periphery"} == largest.periphery
    [life] = [row for row in run.community(largest.id).to_pylist() if row["window"] == number]
    for change in ("joined", "left"):
        assert sorted(row[0] for row in members if row[2].startswith(change)) == life[change]
    assert set(page.locator("#drawing .textpoint").all_text_contents()) == largest.core

    [ribbons] = [trace["hovertext"] for trace in traces(page, "flow") if trace.get("name") == "ribbons"]
    flows = [row for row in run.flows(before.start, snapshot.start).to_pylist() if row["from"] and row["to"]]
    assert {text.replace("nodes", "node") for text in ribbons if text.endswith(f" at {snapshot.start}")} == {
        "{n_nodes} node from {from} to {to} at {}".format(snapshot.start, **row) for row in flows
    }


def check_a_node(page, run, node):
    page.fill("#wanted", node)
    page.press("#wanted", "Enter")
    assert settled(page).text_content("#node-title") == f"Node {node}"
    starts = run.table("windows")["start"].to_pylist()
    stays = {(t, int(i), role) for a, b, i, role in rows_of(page, "stays") for t in starts if int(a) <= t <= int(b)}
    assert stays == {(row["start"], row["community"], row["role"]) for row in run.trajectory(node).to_pylist()}


def check_the_changes(page, run):
    starts = run.table("windows")["start"].to_pylist()
    changes = [
        [str(starts[w]), kind, str(a), str(b or "")]
        for w, kind, a, b in zip(*run.table("changes").to_pydict().values(), strict=True)
    ]
    for kind in ("merge", "all"):
        page.select_option("#kind", kind)
        found = rows_of(settled(page), "change-list")
        assert sorted(found) == sorted(row for row in changes if kind in ("all", row[1])) != []


@pytest.mark.parametrize("way", ["file", "served"])
def test_the_page_equals_the_tables(way, run, browse, visit, serve):
    page = settled(
        browse(run.folder / "report.html") if way == "file" else visit(serve(command=("report", "--serve")).url)
    )
    for number in (3, 14):
        check_a_window(page, run, number)
    for node in NAMES.values():
        check_a_node(page, run, node)
    check_the_changes(page, run)
    assert page.is_hidden("#left-out")
    picture = ElementTree.fromstring(downloaded(page, "#map button"))
    assert "<i>blue</i>" in picture.itertext()


def test_time_moves_by_keys_and_play_and_each_view_has_a_link(run, browse):
    def places():
        [discs] = [trace for trace in traces(page, "map") if "Community" in trace.get("hovertext", [""])[0]]
        return {dot["community"]: (x, y) for dot, x, y in zip(discs["customdata"], discs["x"], discs["y"], strict=True)}

    page = settled(browse(run.folder / "report.html", "#window=3"))
    before = places()
    page.keyboard.press("ArrowRight")
    assert settled(page).url.endswith("#window=4")
    after = places()
    assert len(set(after.values())) == len(after)
    assert [after[i] for i in before if i in after] == [before[i] for i in before if i in after] != []
    page.focus("#communities tbody a")
    page.keyboard.press("Enter")
    page.wait_for_selector("#community:not([hidden])")
    assert settled(browse(run.folder / "report.html", "#" + page.url.partition("#")[2])).inner_text(
        "#members"
    ) == settled(page).inner_text("#members")
    page.go_back()
    page.wait_for_selector("#community", state="hidden")
    page.keyboard.press("p")
    wait_until(lambda: int(page.input_value("#slider")) > 5)


def test_a_phone_shows_all_of_it_legibly_and_takes_taps(run, chromium):
    context = chromium.new_context(viewport={"width": 390, "height": 800}, has_touch=True, color_scheme="dark")
    page = context.new_page()
    page.goto((run.folder / "report.html").as_uri() + "#" + urlencode({"window": 3, "node": NAMES[33]}))
    settled(page).tap("#communities tbody a")
    page.wait_for_selector("#drawing .textpoint")
    assert settled(page).evaluate("document.documentElement.scrollWidth") == 390
    heights = page.evaluate("[...document.querySelectorAll('.plot text')].map(t => t.getBoundingClientRect().height)")
    assert min(filter(None, heights)) > 10
    context.close()


def test_a_file_says_what_it_leaves_out(run, browse, monkeypatch, tmp_path):
    for name, most in (("cores", 60), ("edges", 1)):
        monkeypatch.setitem(explorer.TABLES, name, explorer.TABLES[name]._replace(most_rows=most))
    run.write_html(tmp_path / "part.html")
    page = settled(browse(tmp_path / "part.html"))
    assert "the communities before " in page.inner_text("#left-out")
    assert "; the edges" in page.inner_text("#left-out")
    assert len(rows_of(page, "communities")) == len(run.at(page.inner_text("#moment")).communities) > 0


def test_a_notebook_shows_the_same(run, browse, write):
    page = browse(write("notebook.html", run._repr_html_())).frame_locator("iframe")
    page.locator("#explorer[aria-busy=false]").wait_for()
    first = page.locator("#moment").inner_text()
    page.locator("#earlier").click()
    page.locator("#communities tbody a").first.click()
    page.locator("#members tbody a").first.wait_for()
    assert page.locator("#moment").inner_text() == str(int(first) - 20)


def test_firefox_shows_the_same(run):
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = find_program("firefox", "firefox-esr")
    snapshot = run.window(3)
    community = min(snapshot.communities, key=lambda community: len(community.core))
    with webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver"))) as firefox:
        firefox.get(f"{(run.folder / 'report.html').as_uri()}#window=3&community={community.id}&node=007")

        def texts(selector):
            return firefox.execute_script(
                "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
            )

        wait_until(lambda: texts("#explorer[aria-busy=false] #path .point"))
        assert set(texts("#drawing .textpoint")) == community.core
        assert sorted(map(int, texts("#communities tbody a"))) == [community.id for community in snapshot.communities]
        firefox.find_element("id", "later").click()
        wait_until(lambda: texts("#fact-edges") == [str(run.window(4).n_edges)])


def triangle(name, t):
    return [json.dumps({"u": f"{name}{u}", "v": f"{name}{v}", "t": t}) for u, v in ((1, 2), (2, 3), (3, 1))]


def test_the_live_page_behind_a_proxy(serve, visit, tmp_path):
    port = free_port()
    service = serve("--window", 10, "--ttl", 100, "--port", port, env={"DYNGRAPH_TOKEN": TOKEN})
    service.http.headers["Authorization"] = f"Bearer {TOKEN}"
    with behind_nginx(tmp_path, service.url, "/graphs/calls") as url:
        page = visit(url)
        for token, selector in (("wrong", "#trouble:text('That token is wrong')"), (TOKEN, "#how-to-send pre")):
            page.fill("#token", token)
            page.click("#unlock button")
            page.wait_for_selector(selector)
        assert f"curl {url}/events" in page.inner_text("#how-to-send")

        service.post(
            "\n".join([*triangle("a", 1), '{"u": "<b>x</b>"}'])
        )  # no window has closed, so it shows the present
        page.wait_for_selector("#communities tbody a:text('-1')")
        page.wait_for_selector("#set-aside td:has-text('<b>x</b>')")
        assert "missing" in page.inner_text("#set-aside")
        page.fill("#wanted", "b1")
        page.click("#search button")
        page.wait_for_selector("#node-story:has-text('No community')")
        service.post("\n".join(triangle("b", 12) + triangle("c", 25)))
        page.wait_for_selector("#node-story:has-text('At 10 it is in the core of 2')")
        assert len(rows_of(settled(page), "change-list")) == 2

        service.stop()
        page.wait_for_selector("#trouble:not([hidden])")
        service = serve("--window", 10, "--port", port, state="other", env={"DYNGRAPH_TOKEN": TOKEN})
        service.post("\n".join(triangle("d", 51) + triangle("e", 62)), Authorization=f"Bearer {TOKEN}")
        page.wait_for_selector("#moment:text('50')")
        assert rows_of(settled(page), "change-list") == [["50", "birth", "1", ""]]


@pytest.mark.parametrize("broker", ["redis_server", "kafka"])
def test_many_tabs_follow_a_brokers_stream(broker, request, serve, visit):
    server, stop = request.getfixturevalue(broker), threading.Event()
    address, place = (
        (server.topic("calls", 1), ["calls", 0]) if broker == "kafka" else (f"{server.address}/calls", ["calls"])
    )
    service = serve(address, "--window", 10, "--ttl", 30)
    pages = [visit(service.url) for _ in range(7 if broker == "redis_server" else 1)]
    pages[-1].wait_for_selector("#how-to-send:has-text('No event has come yet from')")

    def keep_sending():
        for t in range(0, 10**6, 10):
            server.send(*place, triangle(f"n{t}-", t))
            if stop.wait(0.3):
                return

    sender = threading.Thread(target=keep_sending)
    sender.start()
    try:
        wait_until(lambda: service.get("/stats")["windows"] > 3)
    finally:
        stop.set()
        sender.join()
    for page in (pages[0], pages[-1]):
        wait_until(lambda page=page: page.text_content("#moment") == str(dg.read_run(service.state).window(-1).start))
        assert len(rows_of(settled(page), "communities")) == 3


@pytest.mark.parametrize("kind", ["flows", "lives", "sizes"])
def test_a_figure_for_a_paper_shows_the_tables(kind, run, tmp_path):
    from matplotlib.figure import Figure

    axes, windows = Figure().subplots(), run.table("windows")[2:8]
    run.plot(
        kind, start=windows["start"][0].as_py(), end=windows["start"][-1].as_py(), colour_by="team", axes=axes
    ).savefig(tmp_path / "it.pdf")
    sizes = run.table("communities", windows["window"].to_pylist())
    assert [label.get_text() for label in axes.get_xticklabels()] == list(map(str, windows["start"].to_pylist()))
    if kind == "flows":
        assert sorted(bar.get_height() for bar in axes.patches) == pytest.approx(sorted(sizes["core"].to_pylist()))
    elif kind == "lives":
        assert {int(label.get_text()) for label in axes.get_yticklabels()} == set(sizes["community"].to_pylist())
    else:
        assert axes.lines[0].get_ydata().tolist() == windows["n_edges"].to_pylist()
