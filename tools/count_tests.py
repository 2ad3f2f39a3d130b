"""Prints the totals of JUnit XML reports as one line, and exits with 1 if any test failed."""

import argparse
from collections import Counter
from xml.etree import ElementTree


def needs_gpu(case: ElementTree.Element) -> bool:
    """Returns whether a test needs a GPU, which shows as the prefix of its GoogleTest suite."""
    return case.get("classname", "").startswith("Gpu/")


def outcome(case: ElementTree.Element, strict: bool) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skipped = case.find("skipped")
    if skipped is None:
        return "passed"
    if strict and not needs_gpu(case):
        print(f"{case.attrib['name']} may not be skipped: {skipped.get('message')}")
        return "failed"
    return "skipped"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strict", action="store_true", help="fail any skip but a GPU test's")
    parser.add_argument("reports", nargs="+")
    options = parser.parse_args()
    cases = (case for path in options.reports for case in ElementTree.parse(path).iter("testcase"))
    totals = Counter(outcome(case, options.strict) for case in cases)
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
