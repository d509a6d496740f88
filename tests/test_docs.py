"""The examples in the README and the manual run, page by page, and their links resolve."""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import camostats as cs
import cofraud
from camostats.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PUBLIC_FILE_NAMES = ("fdcompcn.dgl", "transactions_simulated.csv.gz", "vehicle_claims.csv.gz")


def find_examples(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.S | re.M)


def parametrize_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@parametrize_pages(list(filter(find_examples, PAGES)))
def test_examples_run(page, cli):
    if data_directory := os.environ.get("CAMOSTATS_TEST_DATA"):
        shutil.copy(ROOT / data_directory / "amazon_sample.mat", "amazon.mat")
        for name in PUBLIC_FILE_NAMES:
            Path(name).symlink_to(ROOT / data_directory / name)
        if "cards.parquet" in page.read_text():  # a sample keeps the examples quick
            filters = [("TERMINAL_ID", "<", 100)]
            pd.read_parquet(ROOT / data_directory / "cards.parquet", filters=filters).to_parquet(
                "cards.parquet"
            )
    else:
        cs.save(cs.synthetic(900), "amazon.mat")
    for script in re.findall(r"^python (docs/\S+\.py)$", page.read_text(), re.M):
        runpy.run_path(ROOT / script)
    namespace, examples = {"__name__": "example"}, find_examples(page)
    runnable = [
        (language, code)
        for language, code in examples
        if data_directory or not any(name in code for name in (*PUBLIC_FILE_NAMES, "cards."))
    ]
    if not runnable:
        pytest.skip("set CAMOSTATS_TEST_DATA to the directory of public data sets")
    for language, code in runnable:
        if file_name := re.match(r"# (\w+\.(?:py|toml))\n", code):
            Path(file_name[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                if words := shlex.split(line, comments=True):
                    assert words[0] == "camostats", "put other programs in a `bash` block"
                    cli(*words[1:])


@parametrize_pages(PAGES)
def test_links_resolve(page):
    links = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', page.read_text())
    for target, anchor in links:
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, anchor


def test_reference_lists_every_command():
    reference = (ROOT / "docs" / "reference" / "command-line.md").read_text()
    assert all(f"| `{command}` |" in reference for command in main.list_commands(None))


@pytest.mark.parametrize("package", [cs, cofraud], ids=lambda package: package.__name__)
def test_api_reference_lists_every_function_and_class(package):
    entries = (ROOT / "docs" / "reference" / "api.rst").read_text().split()
    names = [name for name in package.__all__ if callable(getattr(package, name))]
    assert names
    assert [name for name in names if f"{package.__name__}.{name}" not in entries] == []
