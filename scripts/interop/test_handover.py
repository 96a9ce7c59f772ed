"""The hand-over page in Chromium."""

import json
import shutil
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from stand_in import binary

MARKUP = '</script><img src=x onerror="window.ran=1"><a href="javascript:window.ran=1">'
FILES = {
    "W.Warehouse/dbo/Tables/t.sql": "CREATE TABLE dbo.t (a int, b int)",
    "W.Warehouse/dbo/Views/v.sql": f"CREATE VIEW dbo.v AS SELECT a + 1 AS n, b FROM dbo.t -- {MARKUP}",
    "M.SemanticModel/model.tmdl": f"""/// {MARKUP}
table 'javascript:window.ran=1'
\tcolumn N
\t\tsourceColumn: n
\tmeasure '{MARKUP}' = SUM([N]) + [gone]
\tpartition P = m
\t\tsource = Sql.Database("x.datawarehouse.fabric.microsoft.com", "W"){{[Schema = "dbo", Item = "v"]}}[Data]
""",
}


@pytest.fixture
def opened(tmp_path):
    for path, text in FILES.items():
        (tmp_path / "export" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "export" / path).write_text(text, encoding="utf-8")
    file = tmp_path / "page.html"
    subprocess.run([binary("fabric-mcp"), "document", tmp_path / "export", "--file-name", file], check=True)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url.split("#")[0]))
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        yield page, complaints
        assert set(requests) == {file.as_uri()}
        assert page.evaluate("window.ran") is None


def go(page, address):
    page.evaluate("hash => new Promise(done => { onhashchange = done; location.hash = hash })", address)


def test_markup_in_names_code_and_the_address_stays_text(opened):
    page, complaints = opened
    labels = [quote(label, safe="") for label in page.evaluate("things.map(thing => thing.label)")]
    addresses = [f"{view}/{label}" for view in ["page", "lineage"] for label in [*labels, MARKUP, "%E0%A4"]]
    for address in ["review", "overview", MARKUP, "javascript:window.ran=1", *addresses]:
        go(page, address)
        assert page.locator("img, a:not([href^='#'])").count() == 0
    page.fill("#search", "<img")
    page.press("#search", "Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert complaints == []


def test_the_policy_stops_a_script_that_got_in(opened):
    page, complaints = opened
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran=1'}))")
    assert "Content Security Policy" in json.dumps(complaints)


def test_lineage_unfolds_by_keyboard_and_its_address_can_be_shared(opened):
    page, _ = opened
    page.get_by_role("link", name="Lineage").press("Enter")
    expect(page.locator(".row span")).to_have_text(["W", "M"])
    for name in ["W", "dbo.v", "n"]:
        page.locator(".row", has=page.get_by_text(name, exact=True)).press("Enter")
        expect(page.locator(".selected span")).to_have_text(name)
    page.reload()
    expect(page.locator(".row.up span")).to_have_text(["dbo.t", "a"])
    expect(page.locator(".row.down span")).to_have_text(["M", "javascript:window.ran=1", "N", MARKUP])


def test_the_theme_can_be_switched(opened):
    page, _ = opened
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 25, 30)")
