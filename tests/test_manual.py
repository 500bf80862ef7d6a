"""The manual's links lead somewhere, and its examples name only what exists."""

import re
from pathlib import Path

import pytest
from graphql import build_schema, parse, validate

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *MANUAL,
    *sorted(ROOT.glob("sdk/*/README.md")),
    ROOT / "tests/fixtures/capture/README.md",
]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@each_page
def test_every_link_and_anchor_exists(page):
    broken = [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]

    assert broken == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {path for path, _ in links(ROOT / "README.md")} == set()


def test_every_page_that_the_code_names_exists():
    sources = [ROOT / "Makefile", *ROOT.glob("docker/*.yaml"), *ROOT.glob("benchmarks/*.py")]
    sources += [path for kind in ("py", "js", "sql") for path in ROOT.glob(f"aftercall/**/*.{kind}")]
    named = {name for source in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text())}

    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_graphql_example_fits_the_schema():
    schema = build_schema((ROOT / "docs/schema.graphql").read_text())
    examples = [
        (page.name, text)
        for page in PAGES
        for language, text in CODE_BLOCK.findall(page.read_text())
        if language == "graphql"
    ]

    assert examples
    assert [(name, error.message) for name, text in examples for error in validate(schema, parse(text))] == []
