"""Links in the manual, and pages that the code cites, lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("roles/*/README.md")]
CODE = [
    *ROOT.glob("inventory*"),
    *(
        path
        for folder in ("plugins", "roles", "playbooks")
        for suffix in ("py", "yml", "j2", "sh")
        for path in (ROOT / folder).rglob(f"*.{suffix}")
    ),
]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ +(.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}


def resolves(link, source, folder):
    name, _separator, anchor = link.partition("#")
    target = folder / name if name else source
    return target.exists() and (not anchor or (target.is_file() and anchor in anchors(target)))


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in found if "://" not in link]


def broken_links(pages):
    return [f"{page}: {link}" for page in pages for link in links(page) if not resolves(link, page, page.parent)]


def test_a_missing_page_and_a_missing_heading_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "## Peermem or DMA-BUF?\n```sh\n# comment\n```\n[a](#peermem-or-dma-buf) [b](a.md#comment) [c](b.md)\n"
    )
    assert broken_links([page]) == [f"{page}: a.md#comment", f"{page}: b.md"]


def test_every_link_resolves():
    assert broken_links(PAGES) == []


def test_every_page_that_the_code_cites_exists():
    cited = [
        (path, link)
        for path in CODE
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text())
    ]
    assert cited
    assert [(path, link) for path, link in cited if not resolves(link, path, ROOT)] == []


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - set(links(ROOT / "README.md")) == set()
