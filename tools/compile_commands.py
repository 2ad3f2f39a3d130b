"""Turns Bazel's compile actions, on standard input, into a compilation database for Clang."""

import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path


def defines_and_includes(arguments: list[str], outputs: Path) -> Iterator[str]:
    """Yields a GCC command's define and include flags, with paths that work outside Bazel."""
    execution_root = (outputs / "out").resolve().parent
    for flag, value in pairwise(arguments):
        if flag.startswith("-D") and not flag.startswith("-D__"):
            yield flag
        elif flag in ("-iquote", "-isystem") and value.startswith("external/"):
            yield from (flag, str(execution_root.parents[1] / value))
        elif flag == "-iquote":
            yield from (flag, value if value == "." else str(execution_root / value))


def main(outputs: Path, clang_flags: list[str]) -> None:
    entries = {}
    for action in json.load(sys.stdin)["actions"]:
        arguments = action["arguments"]
        source = arguments[arguments.index("-c") + 1]
        if not source.startswith("bazel-out/"):
            flags = [*clang_flags, *defines_and_includes(arguments, outputs)]
            entries[source] = {
                "directory": str(Path.cwd()),
                "file": source,
                "arguments": ["clang++", *flags, "-c", source],
            }
    json.dump(list(entries.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
