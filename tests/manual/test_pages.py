import re
import tomllib

import pytest

from fermsense.config import parse_config
from tests.manual.pages import PAGES, ROOT, blocks


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', PAGES[page]):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), link


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize("page", ["alarms", "configuration", "probes", "reactor", "spectrometer"])
def test_the_configurations_load(page):
    for _, text in blocks(f"docs/{page}.md", "toml"):
        tables = {"node": {"id": "n", "data_dir": "data"}} | tomllib.loads(text)
        config = parse_config(tables, ROOT / "fermsense.toml")
        assert len(config.instrument) == text.count("[[instrument]]")
