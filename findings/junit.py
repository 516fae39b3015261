"""The results of a replay, and their JUnit XML."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from ..runner.outcome import Outcome

NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Result:
    name: str
    expected: str
    outcome: Outcome

    @property
    def passed(self) -> bool:
        return self.outcome.verdict == self.expected

    @property
    def seconds(self) -> float:
        return sum(self.outcome.seconds.values())

    def __str__(self) -> str:
        expected = "" if self.passed else f", expected {self.expected}"
        return f"{self.name}: {self.outcome.verdict}{expected}  {self.outcome.headline}".rstrip()


def junit_xml(suites: Mapping[str, Sequence[Result]]) -> str:
    root = ElementTree.Element("testsuites", name="graphcov")
    for name, results in suites.items():
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            name=name,
            tests=str(len(results)),
            failures=str(sum(not result.passed for result in results)),
            time=f"{sum(result.seconds for result in results):.3f}",
        )
        for result in results:
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=result.name, time=f"{result.seconds:.3f}"
            )
            if not result.passed:
                failure = ElementTree.SubElement(case, "failure", message=str(result))
                failure.text = result.outcome.log
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{NOT_IN_XML.sub("?", text)}\n'
