from dataclasses import replace

import pytest

from revoir.consistency.checking import RuleOutcome, check_rule
from revoir.consistency.discovery.candidates import discover
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.reports import as_text
from revoir.consistency.rules import Rule, RuleSide
from revoir.model import limits
from revoir.model.moments import END, Moment
from tests.consistency.discovery.test_candidates import ALL, HOBBIES, LAYOUTS, MINE, each, lab, page
from tests.support.servers.lab_site import PAPERS
from tests.support.servers.site import Site

LISTS = {"ann": MINE, "ben": PAPERS["b"], "cat": PAPERS["c"]}
NAMES = "<h2>People</h2><ul><li>Ann Ito<li>Ben Ray<li>Cat Lee<li>Dan Roe</ul>"
UNLISTED = PAPERS["d"][0]


def files(layouts=("list", "bare paragraphs", "rows"), name="people/{}.html"):
    bodies = {name.format(one): LAYOUTS[layout](LISTS[one]) for one, layout in zip(LISTS, layouts, strict=True)}
    bodies |= {name.format("dan"): f"<p>I am new here.{HOBBIES}", "people/index.html": NAMES}
    return {name: page(name, body).data for name, body in bodies.items()} | {"lab.html": lab().data}


def write(folder, named):
    for name, data in named.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def best_rule(pages, site):
    best = discover(pages.site(site), source=pages)[0]
    rule = Rule("papers", best.dependent, best.referenced)
    result = check_rule(rule, pages)
    assert (result.problems, [match.item.text for _, match in result.missing]) == ([], best.missing)
    assert (best.matched, [MINE[1].title in text for text in best.missing]) == (16, [True])
    return rule


@pytest.mark.parametrize("start", range(len(LAYOUTS)))
def test_one_rule_fits_pages_that_differ_in_markup(user, tmp_path, start):
    write(tmp_path / "lab", files([list(LAYOUTS)[(start + step) % len(LAYOUTS)] for step in (0, 1, 5)]))
    with PageLoader(user, base=tmp_path / "lab") as pages:
        assert best_rule(pages, ".").dependent.page == "people/*.html"


@pytest.mark.parametrize("name", ["people/{}/index.html", "member-{}.html", "{}.html", "people/dr.{}.htm"])
def test_families_are_named_in_many_ways(user, tmp_path, name):
    write(tmp_path / "lab", files(name=name))
    with PageLoader(user, base=tmp_path / "lab") as pages:
        assert best_rule(pages, ".").dependent.page == name.replace("dr.", "").format("*")


@pytest.mark.parametrize("name", ["people/{}.html", "people/{}/", "people/{}", "person.php?id={}"])
def test_the_rule_works_live_and_in_the_archive_despite_a_dead_link(user, monkeypatch, name):
    monkeypatch.setattr("revoir.consistency.pages.fetching.time.sleep", lambda _: None)
    with Site() as site:
        for path, data in (named := files(name=name)).items():
            site[f"/{path}"] = data.decode()
        site["/"] = "".join(f"<a href='/{path}'>x</a>" for path in [*named, name.format("gone")])
        with PageLoader(user) as pages:
            assert best_rule(pages, site.url()).dependent.page == site.url("/" + name.format("*"))
    with PageLoader(user, Moment(END)) as pages:
        assert best_rule(pages, site.url()).dependent.page == site.url("/" + name.format("*"))


def test_a_first_paper_is_checked_and_a_lost_list_breaks_the_rule(user, tmp_path):
    write(folder := tmp_path / "lab", files())
    with PageLoader(user, base=folder) as pages:
        rule = best_rule(pages, ".")
        write(folder, {"people/dan.html": page("", f"<h2>Papers</h2><ol>{each('<li>{}', [UNLISTED])}</ol>").data})
        assert [one.name for one, _ in check_rule(rule, pages).missing] == ["people/ann.html", "people/dan.html"]
        write(folder, {"people/ben.html": b"<main>Redesigned</main>"})
        result = check_rule(rule, pages)
        assert (result.state, ["people/ben.html" in problem for problem in result.problems]) == (
            RuleOutcome.BROKEN,
            [True],
        )


NEW = "D. Roe and A. Ito. Tardigrades in roof gutters. Journal of Ecology, 2024."


@pytest.mark.parametrize(
    "markup", ["<h2>Preprints</h2><ul><li>{}</ul>", "<div>{}</div>", "Hi<br>{}<br>", "<table><tr><td>{}</table>"]
)
def test_a_first_paper_in_unknown_markup_breaks_the_rule_until_it_is_excused(user, tmp_path, markup):
    write(folder := tmp_path / "lab", files(["list"] * 3))
    with PageLoader(user, base=folder) as pages:
        rule = best_rule(pages, ".")
        write(folder, {"people/dan.html": page("", markup.format(NEW)).data})
        assert [NEW in problem for problem in check_rule(rule, pages).problems] == [True]
        report = as_text([check_rule(replace(rule, exceptions=(NEW,)), pages)])
    assert "people/dan.html: no items" in report
    assert "people/index.html: not checked" in report


def test_a_page_that_gains_a_second_kind_of_markup_has_both_checked(user, tmp_path):
    write(folder := tmp_path / "lab", files())
    with PageLoader(user, base=folder) as pages:
        rule = best_rule(pages, ".")
        body = f"{LAYOUTS['rows'](LISTS['cat'])}<h2>Papers</h2><ul><li>{NEW}</ul>"
        write(folder, {"people/cat.html": page("", body).data})
        [cat] = [one for one in check_rule(rule, pages).pages if one.name == "people/cat.html"]
    assert (len(cat.matches), [match.item.text for match in cat.missing]) == (len(LISTS["cat"]) + 1, [NEW])


def test_a_member_whose_papers_are_all_missing_is_not_skipped():
    lists = {name: each("<li>{}", papers) for name, papers in LISTS.items()} | {"dan": f"<li>{NEW}"}
    members = [page(f"people/{name}.html", f"<h1>{name}</h1><ul>{items}</ul>") for name, items in lists.items()]
    best = discover([lab(), *members])[0]
    assert (best.dependent.page, NEW in best.missing) == ("people/*.html", True)


def test_a_title_and_its_definition_are_one_item(user, tmp_path):
    entries = "".join(f"<dt>{paper.title}<dd>{paper.venue}, {paper.year}" for paper in PAPERS["b"])
    write(tmp_path / "lab", files() | {"people/ben.html": page("", f"<h2>Papers</h2><dl>{entries}</dl>").data})
    with PageLoader(user, base=tmp_path / "lab") as pages:
        assert "dt | key(/.+/; + dd)" in best_rule(pages, ".").dependent.wrapper


def test_a_list_in_two_sections_is_covered_whole(user, tmp_path):
    first, second = each("<li>{}", PAPERS["b"][:4]), each("<li>{}", PAPERS["b"][4:])
    split = f"<h2>Journals</h2><ul>{first}</ul><h2>Conferences</h2><ul>{second}</ul>{HOBBIES}"
    write(tmp_path / "lab", files() | {"people/ben.html": page("", split).data})
    with PageLoader(user, base=tmp_path / "lab") as pages:
        best_rule(pages, ".")


def test_pages_get_rules_of_their_own_if_one_wrapper_would_be_too_long(monkeypatch):
    monkeypatch.setattr(limits, "WRAPPER_CHARACTERS", 70)
    members = [
        page(f"people/{n}.html", each(f"<p class={n * 30}>{{}}", ALL[at : at + 4])) for n, at in [("a", 4), ("b", 8)]
    ]
    assert {one.dependent.page for one in discover([*members, lab()])} == {"people/a.html", "people/b.html"}


@pytest.mark.parametrize("step", ["optional", "skip"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_side_whose_pages_are_all_excused_is_no_pass(user, tmp_path, step, side):
    write(tmp_path / "lab", files())
    sides = [RuleSide("lab.html", "li"), RuleSide("lab.html", "li")]
    sides[side] = RuleSide("people/d*.html", f'ol li | {step}("dan.html")')
    with PageLoader(user, base=tmp_path / "lab") as pages:
        assert check_rule(Rule("papers", *sides), pages).state is RuleOutcome.BROKEN


def test_the_wrapper_names_no_member():
    bodies = {name: f"<h1>{name}</h1><ul>{each('<li>{}', papers)}</ul>" for name, papers in LISTS.items()}
    best = discover([lab(), *(page(f"people/{name}.html", body) for name, body in bodies.items())])[0]
    assert best.dependent == RuleSide("people/*.html", "h1 | section() | li")


def test_a_heading_that_repeats_the_title_is_not_relied_on():
    def member(name, body):
        return page(f"people/{name}.html", f"<h1>Lab</h1><h2>people/{name}.html</h2>{body}")

    ben = member("ben", each("<p class=paper>{}", PAPERS["b"]))
    cat = member("cat", f"<h3>Papers</h3><ul>{each('<li>{}', PAPERS['c'])}</ul>")
    assert discover([lab(), ben, cat])[0].dependent.wrapper == 'all(h3 | with("Papers") | section() | li; p.paper)'
