"""Reads the prose of the Perl manual, as real text that needs no download."""

import re
from collections.abc import Iterator
from pathlib import Path

# Matches POD markup such as C<code> and L<text|link>. Group 1 is the text to keep.
MARKUP = re.compile(r"\b[A-Z]<([^<>|]*)[^<>]*>")


def _paragraphs(page: Path) -> Iterator[str]:
    for paragraph in page.read_text(errors="replace").split("\n\n"):
        text = MARKUP.sub(r"\1", " ".join(paragraph.split()))
        # Keep only prose: in POD, commands start with '=' and code is indented.
        if paragraph[:1].isalpha() and len(text) >= 40 and text.isascii() and "<" not in text:
            yield text


def read_pages(prefix: Path, characters: int) -> list[list[str]]:
    """Returns the distinct paragraphs of each manual page under `prefix`.

    Reading stops after the page that brings the total to `characters`. The table of contents and
    the change logs are left out.
    """
    folder = prefix / "lib/perl5"
    pages, seen = [], set[str]()
    for page in sorted(folder.rglob("*.pod")):
        if page.stem == "perltoc" or page.stem.endswith("delta"):
            continue
        if fresh := [text for text in dict.fromkeys(_paragraphs(page)) if text not in seen]:
            pages.append(fresh)
            seen.update(fresh)
            characters -= sum(map(len, fresh))
        if characters <= 0:
            break
    if not pages:
        raise FileNotFoundError(f"the Perl manual is not in {folder}")
    return pages
