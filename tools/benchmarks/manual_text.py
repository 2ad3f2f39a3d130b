"""Real text that needs no download: the prose of the Perl manual, which `drover demo` also uses."""

import re
from collections.abc import Iterator
from pathlib import Path

# Such as C<code> and L<text|link>, of which the text is kept.
MARKUP = re.compile(r"\b[A-Z]<([^<>|]*)[^<>]*>")


def _paragraphs(page: Path) -> Iterator[str]:
    for paragraph in page.read_text(errors="replace").split("\n\n"):
        text = MARKUP.sub(r"\1", " ".join(paragraph.split()))
        # Commands start with '=', and code is indented.
        if paragraph[:1].isalpha() and len(text) >= 40 and text.isascii() and "<" not in text:
            yield text


def read_pages(prefix: Path, characters: int) -> list[list[str]]:
    """The distinct paragraphs of each page under `prefix`, until there are that many characters.
    The table of contents and the lists of changes are left out."""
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
