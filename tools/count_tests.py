"""Prints the totals of JUnit XML reports as one line."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(reports: list[str]) -> None:
    cases = (case for report in reports for case in ElementTree.parse(report).iter("testcase"))
    totals = Counter(map(outcome, cases))
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")


if __name__ == "__main__":
    main(sys.argv[1:])
