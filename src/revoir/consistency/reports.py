"""The results of checking, as text and as JUnit XML."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree

from revoir.consistency.checking import PageResult, RuleOutcome, RuleResult
from revoir.consistency.matching import ItemMatch, State
from revoir.consistency.rules import Rule
from revoir.model.text import counted, printable, xml_text


def as_text(results: Sequence[RuleResult], remarks: Mapping[str, Sequence[str]] | None = None) -> str:
    """`remarks` are further lines, by the name of their rule."""
    lines = []
    for result in results:
        lines.append(f"{result.rule.name}: {result.state}")
        lines += [f"  {line}" for line in (*details(result), *(remarks or {}).get(result.rule.name, ()))]
    states = Counter(result.state for result in results)
    holding, violated, broken = (states[state] for state in RuleOutcome)
    lines.append(f"{counted(len(results), 'rule')}: {holding} holding, {violated} violated, {broken} broken.")
    return "\n".join(map(printable, lines))


def details(result: RuleResult) -> Iterator[str]:
    if result.problem:
        yield from result.problem.split("\n")
    for page in result.pages:
        yield from _page_lines(page)
    for name in result.skipped:
        yield f"{name}: not checked, since the wrapper skips it"


def _page_lines(page: PageResult) -> Iterator[str]:
    if page.problem:
        yield from page.problem.split("\n")
        return
    counts = ", ".join(f"{len(found):,} {state}" for state in State if (found := page.distinct(state)))
    yield f"{page.name}: {counts} (miss ratio {page.miss_ratio:.1%})" if counts else f"{page.name}: no items"
    for fault in faults_on([page]):
        if fault.difference:
            yield from (
                f"  {label} {line}"
                for label, line in zip(("differs:", "   from:"), fault.difference.lines(), strict=True)
            )
        else:
            yield f"  missing: {fault.item.text}"
    for match in page.variants:
        yield f"  variant: {match.item.key}"
        yield f"       as: {match.spelling}"


def faults_on(pages: Sequence[PageResult]) -> list[ItemMatch]:
    return [fault for page in pages for match in page.missing for fault in match.faults]


def as_junit(results: Sequence[RuleResult]) -> str:
    """A suite for each rule and a case for each page. A violation is a failure; a broken rule is an error."""
    root = ElementTree.Element("testsuites", name="revoir rules")
    for result in results:
        suite = ElementTree.SubElement(root, "testsuite", name=xml_text(result.rule.name))
        for page in result.pages or [PageResult(result.rule.dependent.page, problem=result.problem)]:
            case = ElementTree.SubElement(
                suite, "testcase", classname=xml_text(result.rule.name), name=xml_text(page.name)
            )
            _verdict(case, page, result.rule).text = "\n".join(map(xml_text, _page_lines(page)))
    for element in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(count, str(len(list(element.iter(tag)))))
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True), "utf-8")


def _verdict(case: ElementTree.Element, page: PageResult, rule: Rule) -> ElementTree.Element:
    if page.problem:
        return ElementTree.SubElement(case, "error", message=xml_text(page.problem))
    if page.holds:
        return ElementTree.SubElement(case, "system-out")
    if rule.tolerance is None:
        message = f"{counted(len(page.missing), 'item')} missing from, or different in, {rule.referenced.page}"
    else:
        message = f"{page.miss_ratio:.1%} of the grams are missing from {rule.referenced.page}"
    return ElementTree.SubElement(case, "failure", message=xml_text(message))
