#!/usr/bin/env python3
"""Fails if a note shares a long run of words with any description in the published schemas.

Usage: notes-wording.py TREE...   (each a folder of schemas that still has its prose)
"""

import json
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

LONG_RUN = 7
PROSE = ("description", "summary")


def runs(text: str) -> set[tuple[str, ...]]:
    """The name of a standard, such as ISO 3166-1 alpha-2, counts as one word."""
    text = re.sub(r"\b(iso|rfc|bcp) [\d-]+( alpha-2)?", r"\1", text.lower())
    words = re.findall(r"\w+", text)
    return {tuple(words[i : i + LONG_RUN]) for i in range(len(words) - LONG_RUN + 1)}


def prose(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from prose(item)
    elif isinstance(value, dict):
        for key, member in value.items():
            if key in PROSE and isinstance(member, str):
                yield member
            else:
                yield from prose(member)


def main(trees: list[str]) -> int:
    files = (path for tree in trees for path in Path(tree).rglob("*.json"))
    modular = (path for path in files if not {"bundled", "mcp"} & set(path.parts))
    texts = {text for path in modular for text in prose(json.loads(path.read_bytes()))}
    if not texts:
        sys.exit(__doc__)
    published = set().union(*map(runs, texts))

    notes = copied = 0
    for path in sorted((Path(__file__).parent.parent / "codegen/notes").glob("*.toml")):
        for schema, entries in tomllib.loads(path.read_text())["notes"].items():
            for key, note in entries.items():
                notes += 1
                if shared := runs(note) & published:
                    copied += 1
                    print(f"{path.name}: {schema}{key}: {' '.join(min(shared))}")
    print(f"{copied} of {notes} notes share {LONG_RUN} words with {len(texts)} descriptions")
    return 1 if copied else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
