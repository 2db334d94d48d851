"""Whole lists against each other. The people and papers are invented."""

import cProfile
import pstats
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.consistency.matching import State, entries, match_items, pairing
from revoir.model import limits
from revoir.model.errors import LimitError
from tests.support.items import items, listed, states

PAPER = "Mara Quill and Jörg Ostrander. Incremental repair of linked documents. Proc. VLDB, pp. 10-21, 2019."
JAPANESE = "森川 花子, 谷口 一郎: ウェブサイトの一貫性管理のための包含従属性の発見, 情報処理学会論文誌, 2009."
WINES = [("Margaux 2015", "39.00"), ("Rioja Reserva", "45.00"), ("Côtes du Rhône", "12.50")]
SWAPPED = [("Margaux 2015", "45.00"), ("Rioja Reserva", "39.00"), WINES[2]]
BIG = {
    "table": "<table>{}</table>|<tr><td>{}<td>{}",
    "list": "<ul>{}</ul>|<li>{}, {}",
    "definitions": "<dl>{}</dl>|<dt>{}<dd>{}",
    "headings": "<main>{}</main>|<h3>{}</h3><p>{}",
    "cards": "<main>{}</main>|<div><h3>{}</h3><p>Dry red<p>{}</div>",
    "lines": "<main>{}</main>|{} – {}<br>",
    "one paragraph": "<main>{}</main>|{}, {}; ",
}


def big(layout, rows):
    outer, row = BIG[layout].split("|")
    return items(outer.format("".join(row.format(*cells) for cells in rows)), "body > *")


def test_a_variant_gives_the_other_spelling():
    [match] = match_items(listed("ListenBacklog"), listed("Listen", "ListenBackLog"))
    assert match.spelling == match.other.text == "ListenBackLog"


def test_the_difference_is_marked_in_both_texts_as_they_are_written():
    [match] = match_items(listed("煎茶　１００ｇ　１，２００円"), listed("煎茶 | 100 g | ¥1,300", "Else"))
    assert match.difference.lines() == ("煎茶 １００ｇ [[１，２００円]]", "煎茶 100 g [[¥1,300]]")
    assert (match.other.text, match.spelling) == ("煎茶 100 g ¥1,300",) * 2


def test_whole_fields_of_a_longer_item():
    wanted = listed("Mara Quill", "Jörg Ostrander", "Incremental repair of linked documents", "森川 花子")
    assert states(wanted, listed(PAPER, JAPANESE)) == ["present"] * 4
    assert states(listed("Quill", "Incremental repair"), listed(PAPER, JAPANESE)) == ["missing"] * 2


def test_one_stretch_excuses_one_item():
    assert states(listed("-V", "-v", "-v"), listed("-v", "-x")) == ["missing", "present", "present"]
    assert states(listed("Learning", "Machine Learning"), listed("Machine Learning")) == ["missing", "present"]
    assert states(listed("Mara Quill", "Milo Quill"), listed("M. Quill")).count("missing") == 1
    assert states(listed("Sencha, 100 g", "Sencha, 250 g"), listed("Sencha", "Assam")).count("missing") == 1


def test_a_paper_that_is_listed_twice_in_two_styles_is_one_item():
    again = "Quill, M., & Ostrander, J. (2019). Incremental Repair of Linked Documents. VLDB, 10–21."
    assert states(listed(PAPER, again), listed(PAPER, JAPANESE)) == ["present", "variant"]


@pytest.mark.parametrize("step", [1, -1])
def test_of_two_versions_the_one_that_is_not_there_is_missing(step):
    journal = "M. Quill, J. Ostrander. Incremental repair of linked documents. VLDB Journal 28, 2019."
    conference = "M. Quill, J. Ostrander. Incremental repair of linked documents. VLDB 2019."
    assert states(listed(*[journal, conference][::step]), listed(PAPER, JAPANESE)) == ["missing", "variant"][::step]


def test_an_item_gives_way_to_one_that_has_no_other_match():
    wanted = listed("Mara Quill, Room 4, 020 7946 0018", "Milo Quill, Room 4")
    assert states(wanted, listed("M. Quill, Room 4", "Quill, Mara")) == ["variant", "variant"]


def test_an_entry_with_no_price_does_not_hide_one_with_another_price():
    assert states(listed("Sencha, 100 g, £12"), listed("Sencha", "Sencha (100 g): £13")) == ["differs"]


def test_the_users_word_holds_while_both_texts_are_there():
    same = [("T. Sato, room 4", "Taro Satoh, room 4")]
    [match] = match_items(listed("T. Sato, room 4"), listed("Taro Satoh, room 4", "Else"), same)
    assert (match.state, match.is_declared) == (State.VARIANT, True)
    assert states(listed("T. Sato, room 4"), listed("Taro Satoh, room 5", "Else"), same) == ["missing"]


@pytest.mark.parametrize("layout", BIG)
def test_in_one_big_element_a_price_belongs_to_its_row(layout):
    rows = listed(*(f"{name}: €{price}" for name, price in WINES))
    assert states(rows, big(layout, WINES)) == ["variant"] * 3
    assert states(rows, big(layout, SWAPPED)) == ["differs", "differs", "variant"]
    [whole] = match_items(big(layout, SWAPPED), rows)
    assert [fault.state for fault in whole.faults] == [State.DIFFERS] * 2
    assert [len(match.faults) for match in match_items(big(layout, WINES), big(layout, SWAPPED))] == [2]


def test_a_whole_list_as_the_dependent_item():
    whole = listed("Alias", "Redirect", "ScriptAlias", selector="ul")
    assert states(whole, listed("ScriptAlias", "Other", "Redirect", "Alias")) == ["present"]
    [match] = match_items(whole, listed("Alias", "Redirect", selector="ul"))
    assert (match.state, [fault.item.text for fault in match.faults]) == (State.MISSING, ["ScriptAlias"])


def test_an_address_on_one_line_is_compared_with_all_the_lines_of_another():
    block = items("<address>Science Block, Room 4<br>12 Harbour Road, Eastwick<br>Tel 020 7946 0018", "address")
    line = "Science Block, Room 4, {} Harbour Rd, Eastwick, 020 7946 {}"
    assert states(listed(line.format(12, "0018")), block) == ["variant"]
    assert states(listed(line.format(14, "0018")), block) == ["differs"]
    assert states(listed(line.format(12, "0019")), block) == ["differs"]


def test_citations_that_run_on_in_one_paragraph():
    other = "Mara Quill. Sampling the deep web. Proc. SIGMOD, 2020."
    wanted = listed(
        "Quill, M. (2020). Sampling the Deep Web. SIGMOD.",
        "Quill, M. (2020). Sampling the wide web. SIGMOD.",
        "Quill, M. et al. (2019). Incremental repair of linked documents. SIGMOD.",
    )
    assert states(wanted, items(f"<p>{PAPER} {other}", "p")) == ["variant", "missing", "differs"]


def test_a_paragraph_is_found_in_a_very_long_text():
    sentences = [f"The {word} shelf of room {n} is kept locked." for n in range(60) for word in ("north", "upper")]
    text = items(f"<p>{' '.join(sentences)}", "p")
    assert states(listed(" ".join(sentences[70:73])), text) == ["present"]
    assert match_items(listed(" ".join(sentences[70:73]).replace("locked", "open", 1)), text)[0].is_fault


def test_a_long_list_takes_few_comparisons(monkeypatch):
    draw = random.Random(1)
    words = ["".join(draw.choices("abcdefghiklmnoprstu", k=8)) for _ in range(600)]
    titles = [" ".join(draw.sample(words, 5)).capitalize() for _ in range(1000)]
    compared, compare = [], pairing.compare
    monkeypatch.setattr(pairing, "compare", lambda *pair: compared.append(1) or compare(*pair))
    found = states(
        listed(*(f"Mara Quill. {title}. VLDB 2019." for title in titles)),
        listed(*(f"Quill, M. (2019) {title}. Proc. VLDB" for title in titles[50:])),
    )
    assert found == ["missing"] * 50 + ["variant"] * 950
    assert len(compared) <= 2 * len(titles)


def calls_to_match(ours, theirs):
    profile = cProfile.Profile()
    profile.runcall(match_items, listed(ours), listed(theirs))
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("word", ["{}", "${}", "w{}x", "{} kg"])
def test_the_work_on_one_long_item_grows_with_its_length(word):
    def calls(count):
        words = [word.format(number) for number in random.Random(count).sample(range(100, 999), count)]
        return calls_to_match("Shop " + " ".join(words), "Shop " + " ".join(words[count // 4 : -count // 4]))

    assert calls(240) < 6 * calls(60)


def test_a_paragraph_of_tiny_sentences_is_not_read_again_for_each(monkeypatch):
    lengths, read = [], entries.read
    monkeypatch.setattr(entries, "read", lambda text: lengths.append(len(text)) or read(text))
    [item] = listed("Born 1950. " * 300)
    assert " ".join(row.text for row in entries.entries_of(item, is_alone=True)) == item.text
    assert sum(lengths) < 10 * len(item.text)


@pytest.mark.parametrize("limit", ["RESTYLED_CHARACTERS", "REFERENCED_CHARACTERS"])
def test_only_text_that_must_be_compared_across_styles_is_held_to_a_limit(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5000)
    words = [f"w{number}" for number in range(2000)]
    ours, theirs = listed(" ".join(words)), listed(" ".join(reversed(words)))
    assert states(ours, ours) == ["present"]
    with pytest.raises(LimitError, match="over the limit of 5,000"):
        match_items(ours, theirs)


def test_no_comparison_takes_in_a_whole_long_text(monkeypatch):
    monkeypatch.setattr(pairing, "compare", None)
    sentences = [f"Sentence w{number} is here." for number in range(400)]
    whole = " ".join(sentences)
    assert states(listed(sentences[0], whole), listed(whole)) == ["present", "missing"]


PIECES = [
    *"ab Z19.,:\"-(é語デﾞー*/€½'&+",
    *(
        "Dr ",
        " and ",
        "et al.",
        " 2019",
        "May ",
        "Mon",
        "9:30",
        "pm",
        "第",
        "月",
        "十",
        "kg",
        " | ",
        "vol. ",
        "+44 ",
        "II",
    ),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join), max_size=5)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, TEXTS)
def test_any_text_is_judged_and_copies_are_present(ours, theirs):
    dependent = [item for item in listed(*ours) if item.key]
    for match in match_items(dependent, listed(*theirs)):
        for fault in (fault for fault in match.faults if fault.difference):
            assert "".join(piece for piece, _ in fault.difference.dependent) == fault.item.text
            assert "".join(piece for piece, _ in fault.difference.referenced) == fault.spelling
    assert set(states(dependent, listed(*theirs, *ours))) <= {"present"}


def test_the_users_word_may_cover_several_lines_of_a_big_element():
    block = items("<div>Ann Lee<br>Room 402<br>Science Building<br>tel. 020 7946 0002<br>Carl</div>", "div")
    line = listed("Ann Lee, Room 402, Science Building, tel. 020 7946 0001")
    [match] = match_items(line, block)
    assert match.state is State.DIFFERS
    assert states(line, block, [(match.item.text, match.spelling)]) == ["variant"]


def test_a_row_with_a_longer_name_and_all_else_the_same_differs():
    [match] = match_items(listed("Rioja Gran Reserva 2017, red, 21.00"), listed("Rioja Reserva 2017 | red | 21.00"))
    assert match.difference.lines()[0] == "Rioja [[Gran]] Reserva 2017, red, 21.00"


def test_a_citation_may_leave_out_its_title():
    assert states(listed("Mara Quill, Jörg Ostrander. Proc. VLDB, 2019"), listed(PAPER, JAPANESE)) == ["variant"]


@pytest.mark.parametrize(
    "layout",
    [
        "<div><h3>Ann Lee</h3><p>{}</p><h3>Bob Roy</h3><p>{}</p></div>",
        "<div><h2>Staff</h2><h3>2020</h3><ul><li>{}<li>Clerk</ul><h3>2021</h3><ul><li>{}<li>Cook</ul></div>",
        "<ul><li>North<ul><li>{}<li>Clerk</ul><li>South<ul><li>{}<li>Cook</ul></ul>",
        "<table><tr><td rowspan=2>North<td>Clerk<tr><td>{}<tr><td rowspan=2>South<td>Cook<tr><td>{}</table>",
    ],
)
def test_a_row_belongs_under_its_heading_where_both_sides_have_that_heading(layout):
    ours, swapped = (
        items(layout.format(*jobs), "body > *") for jobs in (("Director", "Treasurer"), ("Treasurer", "Director"))
    )
    [match] = match_items(ours, swapped)
    assert [(fault.state, fault.item.text) for fault in match.faults] == [
        ("differs", "Director"),
        ("differs", "Treasurer"),
    ]
    assert all(line.startswith("[[") for line in match.faults[0].difference.lines())


def test_a_heading_that_the_other_side_lacks_says_nothing():
    ours = items("<div><h2>Selected</h2><ul><li>Director<li>Clerk</ul></div>", "div")
    [match] = match_items(ours, items("<div><h2>2020</h2><ul><li>Clerk<li>Director</ul></div>", "div"))
    assert [fault.item.text for fault in match.faults] == ["Selected"]


@pytest.mark.parametrize("selector", [".card", "main"])
def test_the_lines_of_a_lone_card_are_not_found_on_other_peoples_cards(selector):
    card = "<div class=card><b>{}</b><br>{}<br>Tel. 020 7946 {}</div>"
    everyone = items(
        f"<main>{card.format('Ann Lee', 'Treasurer', '0001')}{card.format('Bob Roy', 'Director', '0002')}", selector
    )
    for job, phone, state in (
        ("Treasurer", "0001", "present"),
        ("Director", "0001", "differs"),
        ("Treasurer", "0002", "differs"),
    ):
        assert states(items(card.format("Ann Lee", job, phone), ".card"), everyone) == [state]


def test_the_first_line_of_a_plain_list_heads_nothing():
    rows = items("<table><tr><td>Alias<td>Maps a URL<tr><td>Redirect<td>Sends elsewhere</table>", "tr")
    assert states(items("<p>Alias<br>Redirect", "p"), rows) == ["present"]


def test_a_bare_name_does_not_hide_a_row_with_another_phone_number():
    assert states(listed("Ann Lee, 020 7946 0999"), listed("Ann Lee", "Ann Lee, 020 7946 0104")) == ["differs"]


def test_many_people_with_one_surname_are_told_apart_by_their_initials():
    names = ["Ann", "Bob", "Carl", "Dora", "Emil", "Fay", "Gus", "Hal", "Ida", "Joe", "Kim", "Lou"]
    wanted = listed(*(f"{name[0]}. Smith" for name in names))
    assert states(wanted, listed(*(f"{name} Smith" for name in names))) == ["variant"] * len(names)


def test_a_very_long_list_between_commas_is_cut_at_them():
    draw = random.Random(2)
    names = [["".join(draw.choices("bcdfglmnaeiou", k=7)).title() for _ in range(2)] for _ in range(300)]
    paragraph = items("<p>" + ", ".join(f"{family} {given}" for given, family in names), "p")
    assert set(states(listed(*map(" ".join, names)), paragraph)) == {"variant"}


def test_a_sentence_that_is_too_long_is_cut_between_its_names():
    draw = random.Random(3)
    names = [" ".join("".join(draw.choices("bcdfglmnaeiou", k=7)).title() for _ in range(2)) for _ in range(250)]
    paragraph = items(f"<p>We thank them all. {', '.join(names)}.", "p")
    assert set(states(listed(*names[:80]), paragraph)) == {"present"}
