"""Times the overview, the review and the hand-over, and the hand-over's page in Chromium, on a made-up export of 750
items and on any folders that are named.

cargo build --release && python scripts/bench_take_over.py [folder ...]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from bench_tools import PRODUCT, milliseconds

RUNS = 5
# Gives the milliseconds from a click until its result has been painted.
CLICK = """selector => new Promise(done => {
    const began = performance.now();
    onhashchange = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
    document.querySelector(selector).click();
})"""


def make_up(folder: Path) -> Path:
    """150 chains of a lakehouse, three notebooks and a model, with 30 columns. Each takes from an earlier chain."""
    files = {}
    for chain in range(150):
        files[f"L{chain}.Lakehouse/lakehouse.metadata.json"] = "{}"
        columns = ", ".join(f"'c{column}'" for column in range(30))
        for step in range(3):
            source = f"L{chain}.t{step - 1}" if step else f"L{chain // 2}.t2" if chain else "L0.landed"
            code = f"spark.table('{source}').select({columns}).write.saveAsTable('L{chain}.t{step}')"
            files[f"N{chain}-{step}.Notebook/notebook-content.py"] = code
        fields = "".join(f"\tcolumn c{n}\n\t\tsourceColumn: c{n}\n\tmeasure M{n} = SUM(T[c{n}])\n" for n in range(30))
        query = f'Sql.Database("x.datawarehouse.fabric.microsoft.com", "L{chain}"){{[Schema="dbo", Item="t2"]}}[Data]'
        files[f"M{chain}.SemanticModel/model.tmdl"] = f"table T\n{fields}\tpartition P = m\n\t\tsource = {query}"
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_text(text)
    return folder


def measure(browser: Browser, folder: Path, file: Path) -> list[float]:
    file.unlink(missing_ok=True)
    commands = [["overview"], ["review"], ["document", "--file-name", str(file)]]
    times = [milliseconds(partial(subprocess.check_output, [PRODUCT, *command, folder])) for command in commands]
    page = browser.new_page()
    times.append(milliseconds(partial(page.goto, file.as_uri())))
    times += [page.evaluate(CLICK, selector) for selector in ["a[href='#lineage']", ".row[href*='Lakehouse']"]]
    page.close()
    return times


def main() -> None:
    print("| Export, ms | Overview | Review | Hand-over | Opening it | Lineage view | Choosing a lakehouse |")
    print("|---|" + "--:|" * 6)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for folder in [*map(Path, sys.argv[1:]), make_up(Path(scratch) / "750 items")]:
            runs = [measure(browser, folder, Path(scratch) / "page.html") for _ in range(RUNS)]
            print(f"| {folder.name} |", *(f"{statistics.median(each):,.0f} |" for each in zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
