"""report.html in headless Chromium, with no network."""

import html
import json
import re

import pytest

CATCH_ERRORS = "<script>const pageErrors = []; onerror = (message) => pageErrors.push(message);</script>"


@pytest.fixture
def browse(run, root, tmp_path):
    """browse(page) runs probe.js at the end of the page and returns what that saw."""

    def open_page(page):
        probed = tmp_path / "probed.html"
        text = page.read_text().replace('<script id="data"', CATCH_ERRORS + '<script id="data"')
        probed.write_text(f"{text}<script>{(root / 'tests/trace/probe.js').read_text()}</script>")
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--window-size=1200,1000", *offline]
        dom = run(
            "chromium",
            *options,
            f"--user-data-dir={tmp_path}/chromium",
            "--dump-dom",
            probed.as_uri(),
            timeout=180,
            check=True,
        ).stdout
        seen = json.loads(html.unescape(re.search(r'<pre[^>]* id="seen">(.*?)</pre>', dom)[1]))
        assert seen["errors"] == []
        return seen

    return open_page


def length(span):
    return span[1] - span[0]


def test_the_page_draws_and_answers(tern, root, browse, tmp_path):
    page = tmp_path / "report.html"
    tern("report", root / "tests/trace/version-1", "--html", page, check=True)
    assert not re.search(r"\b(src|href)=|https?:|@import|url\(", page.read_text())
    seen = browse(page)
    assert seen["headings"][:2] == ["Findings", "Timeline"]
    assert "Shared cores" in seen["findings"]
    assert seen["inked"] == [True] * 8
    assert length(seen["zoomed"]) == pytest.approx(length(seen["whole"]) / 2)
    assert length(seen["dragged"]) == pytest.approx(length(seen["zoomed"]))
    assert seen["dragged"][0] > seen["zoomed"][0]
    assert length(seen["wheeled"]) < length(seen["zoomed"])
    assert seen["revealed"] != seen["wheeled"]
    assert seen["rows"] == 2
    assert seen["cell"] == "rank 0 to rank 2\n101 KiB in 16 messages"
    assert 'on <b>"x"</b></script>' in seen["arrow"]
    assert 'on <b>"x"</b></script>' in seen["collectives"]
    assert seen["markup"] == 0


def test_a_long_trace_makes_a_page_of_bounded_size(run, prefix, report, browse, tmp_path):
    folder = tmp_path / "trace"
    run(prefix / "tests/trace/synthetic", folder, 256, 1280 * 300, check=True)
    whole = report(folder)
    assert whole["timeline"]["merged"]
    assert whole["timeline"]["messages"] == 256 * 2 * 300
    assert sum(sum(row["blocks"][3::5]) for row in whole["timeline"]["rows"]) == 1280 * 300
    assert (folder / "report.html").stat().st_size < 12e6
    seen = browse(folder / "report.html")
    assert seen["findings"] == ["Unbalanced ranks"]
    assert all(seen["inked"])

    closer = report(folder, *re.search(r"tern report (.*)", seen["note"])[1].split())
    assert not closer["timeline"]["merged"]
    assert len(closer["timeline"]["arrows"]) == 7 * closer["timeline"]["messages"] > 0
