"""The manual's pages, and the fenced blocks in them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "models/README.md"])
}


def blocks(page, language):
    """Each block's text, with the file name that follows its language, if there is one."""
    return re.findall(rf"^```{language}(?: (\S+))?\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(page):
    return [line for _, text in blocks(page, "sh") for line in text.splitlines() if line]
