"""A research group's site as people keep one by hand: sloppy HTML, and a citation style of its own on each page.

The members are labels. Their lists are reading lists of real, well-known papers and books, under their real authors.
"""

# ruff: noqa: E501 - one paper to a line

from dataclasses import dataclass
from pathlib import Path

from tests.support.servers.site import Answer


@dataclass(frozen=True)
class Paper:
    authors: tuple
    title: str
    venue: str
    year: int
    file: str


def _paper(authors, title, venue, year, file):
    return Paper(tuple(authors.split("; ")), title, venue, year, f"papers/{file}.pdf")


_CACM = "Communications of the ACM"
PAPERS = {
    "a": [
        _paper("Edgar F. Codd", "A Relational Model of Data for Large Shared Data Banks", _CACM, 1970, "relational"),
        _paper("Peter Chen", "The Entity-Relationship Model: Toward a Unified View of Data", "ACM TODS", 1976, "er"),
        _paper("Douglas Comer", "The Ubiquitous B-Tree", "ACM Computing Surveys", 1979, "btree"),
        _paper("Jim Gray", "The Transaction Concept: Virtues and Limitations", "VLDB", 1981, "transaction"),
        _paper("Theo Härder; Andreas Reuter", "Principles of Transaction-Oriented Database Recovery", "ACM Computing Surveys", 1983, "recovery"),
        _paper("Michael Stonebraker; Lawrence Rowe", "The Design of POSTGRES", "SIGMOD", 1986, "postgres"),
        _paper("Burton Bloom", "Space/Time Trade-offs in Hash Coding with Allowable Errors", _CACM, 1970, "bloom"),
    ],
    "b": [
        _paper("Leslie Lamport", "Time, Clocks, and the Ordering of Events in a Distributed System", _CACM, 1978, "clocks"),
        _paper("Leslie Lamport; Robert Shostak; Marshall Pease", "The Byzantine Generals Problem", "ACM TOPLAS", 1982, "generals"),
        _paper("Michael Fischer; Nancy Lynch; Michael Paterson", "Impossibility of Distributed Consensus with One Faulty Process", "Journal of the ACM", 1985, "flp"),
        _paper("Mani Chandy; Leslie Lamport", "Distributed Snapshots: Determining Global States of Distributed Systems", "ACM TOCS", 1985, "snapshots"),
        _paper("Andrew Birrell; Bruce Nelson", "Implementing Remote Procedure Calls", "ACM TOCS", 1984, "rpc"),
        _paper("Jerome Saltzer; David Reed; David Clark", "End-to-End Arguments in System Design", "ACM TOCS", 1984, "e2e"),
        _paper("Tony Hoare", "Communicating Sequential Processes", _CACM, 1978, "csp"),
    ],
    "c": [
        _paper("Whitfield Diffie; Martin Hellman", "New Directions in Cryptography", "IEEE Transactions on Information Theory", 1976, "dh"),
        _paper("Ronald Rivest; Adi Shamir; Leonard Adleman", "A Method for Obtaining Digital Signatures and Public-Key Cryptosystems", _CACM, 1978, "rsa"),
        _paper("Adi Shamir", "How to Share a Secret", _CACM, 1979, "share"),
        _paper("Ken Thompson", "Reflections on Trusting Trust", _CACM, 1984, "trust"),
        _paper("David Chaum", "Untraceable Electronic Mail, Return Addresses, and Digital Pseudonyms", _CACM, 1981, "mix"),
        _paper("Shafi Goldwasser; Silvio Micali", "Probabilistic Encryption", "Journal of Computer and System Sciences", 1984, "gm"),
    ],
    "d": [
        _paper("高木貞治", "解析概論", "岩波書店", 1938, "kaiseki"),
        _paper("吉田洋一", "零の発見 数学の生い立ち", "岩波新書", 1939, "zero"),
        _paper("木下是雄", "理科系の作文技術", "中公新書", 1981, "sakubun"),
        _paper("梅棹忠夫", "知的生産の技術", "岩波新書", 1969, "chiteki"),
        _paper("朝永振一郎", "物理学とは何だろうか", "岩波新書", 1979, "butsuri"),
        _paper("外山滋比古", "思考の整理学", "筑摩書房", 1983, "shikou"),
        _paper("中谷宇吉郎", "科学の方法", "岩波新書", 1958, "houhou"),
    ],
    "e": [
        _paper("福島邦彦", "位置ずれに影響されないパターン認識機構の神経回路のモデル", "電子通信学会論文誌", 1979, "neocognitron"),
        _paper("甘利俊一", "神経回路網の数理", "産業図書", 1978, "suuri"),
        _paper("大津展之", "判別および最小2乗規準に基づく自動しきい値選定法", "電子通信学会論文誌", 1980, "threshold"),
        _paper("川喜田二郎", "発想法 創造性開発のために", "中公新書", 1967, "hassou"),
        _paper("伊理正夫; 藤野和建", "数値計算の常識", "共立出版", 1985, "joushiki"),
        _paper("本多勝一", "日本語の作文技術", "朝日新聞社", 1976, "nihongo"),
    ],
}  # fmt: skip

LAB_PAGE, LAB_WRAPPER = "publications.html", "ul.pubs > li"
MEMBER_WRAPPERS = {
    "people/a.html": "ol > li",
    "people/b.html": "p.paper",
    "people/c.html": "tr.paper",
    "people/d.html": "ul > li",
    "people/e.html": "dl > dd",
}
# The planted omissions: what each member lists and the lab's page lacks. Member C has none.
OMITTED = {
    "people/a.html": [PAPERS["a"][4]],
    "people/b.html": [PAPERS["b"][1]],
    "people/c.html": [],
    "people/d.html": [PAPERS["d"][2]],
    "people/e.html": [PAPERS["e"][4]],
}
ADDRESS = "Room 402, Information Science Building, 1-2-3 Example Road, Sample City 305-0000, Japan"
ADDRESS_PAGES = ("index.html", "access.html")


def _initials(name):
    *given, family = name.split()
    return " ".join([*(f"{part[0]}." for part in given), family])


def _family_first(name):
    *given, family = name.split()
    return f"{family}, {' '.join(f'{part[0]}.' for part in given)}"


def _page(title, body, up="", charset="utf-8"):
    links = {"index": "Home", "members": "Members", "publications": "Reading list", "access": "Access"}
    menu = " | ".join(f"<a href={up}{name}.html>{label}</a>" for name, label in links.items())
    return (
        f'<html><head><meta http-equiv="Content-Type" content="text/html; charset={charset}">\n<title>{title}</title>\n'
        f"<body bgcolor=white>\n<center>{menu}</center><hr>\n<H1>{title}</H1>\n{body}\n"
        "<hr><font size=-1>Kept by hand by the Example Systems Laboratory</font>\n</body></html>\n"
    )


def _lab_list(papers):
    lines = ["<!-- newest first; keep <li> on one line -->"]
    for year in sorted({paper.year for paper in papers}, reverse=True):
        lines += [f"<h3>{year}</h3>", "<ul class=pubs>"]
        lines += [
            f'  <li>{", ".join(one.authors)}: "{one.title}", <i>{one.venue}</i>, {year}. <a href="{one.file}">[PDF]</a>'
            for one in papers
            if one.year == year
        ]
        lines.append("</ul>\n")
    return "\n".join(lines)


def _member_pages():
    a = "\n".join(
        f"<LI>{' and '.join(one.authors)}. <B>{one.title}</B>. {one.venue} ({one.year}) <A HREF=../{one.file}>pdf</A>"
        for one in PAPERS["a"]
    )
    b = "\n".join(
        f"<p class=paper>{', '.join(map(_initials, one.authors))}, &ldquo;<a href='../{one.file}' "
        f"onclick='count(this)'>{one.title}</a>,&rdquo;\n   <em>{one.venue}</em>, {one.year}."
        for one in PAPERS["b"]
    )
    c = "\n".join(
        f"<tr class=paper><td>{one.year}<td>{' & '.join(map(_family_first, one.authors))}<td>{one.title}<td>{one.venue}"
        for one in PAPERS["c"]
    )
    d = "\n".join(f"<li>{'、'.join(one.authors)}『{one.title}』{one.venue}、{one.year}年</li>" for one in PAPERS["d"])
    e = "\n".join(f"<dd>{'，'.join(one.authors)}：「{one.title}」，{one.venue}（{one.year}）" for one in PAPERS["e"])
    bodies = {
        "a": f"<p>I work on databases.<h2>Papers</h2>\n<OL>\n{a}\n</OL>\n<h2>Hobbies</h2>Cycling<br>Go<br>Baking bread",
        "b": f"<h2>Selected reading</h2>\n{b}\n<h2>Teaching</h2>\n<p>Operating systems, in spring.</b>",
        "c": f"<table border=1>\n<tr><th>Year<th>Authors<th>Title<th>Where\n{c}\n</table>",
        "d": f"<p>専門は情報検索です。<h2>文献</h2>\n<ul>\n{d}\n</ul>",
        "e": f"<p>画像認識を研究しています。\n<dl><dt>文献一覧\n{e}\n</dl>",
    }
    for letter, body in bodies.items():
        charset = "Shift_JIS" if letter == "d" else "utf-8"
        text = _page(f"Member {letter.upper()}", body, "../", charset)
        yield f"people/{letter}.html", (text.replace("\n", "\r\n") if letter in "bd" else text).encode(charset)


def lab_files(complete=False):
    """Each file's name and bytes. With `complete`, nothing is omitted."""
    omitted = [] if complete else [paper for papers in OMITTED.values() for paper in papers]
    listed = [paper for papers in PAPERS.values() for paper in papers if paper not in omitted]
    members = "<br>\n".join(f"<a href=people/{letter}.html>Member {letter.upper()}</a>" for letter in PAPERS)
    welcome = f"<p>We study how systems keep their data.\n<p>{ADDRESS}"
    access = f"<p>Ten minutes on foot from the station.</p>\n<address>{ADDRESS}</address>"
    lab = _page("Reading list (文献)", _lab_list(listed), charset="Shift_JIS")
    return {
        "index.html": _page("Example Systems Laboratory", welcome).encode(),
        "members.html": _page("Members", members).encode(),
        "access.html": _page("Access", access).encode(),
        LAB_PAGE: lab.replace("\n", "\r\n").encode("shift_jis", "xmlcharrefreplace"),
        **dict(_member_pages()),
    }


def write_lab_site(folder: Path, complete=False):
    for name, data in lab_files(complete).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def serve_lab_site(site, prefix="/lab/", complete=False):
    """Fills a `Site`, and returns the URL of the home page. As on many servers, the header names no charset."""
    for name, data in lab_files(complete).items():
        site[prefix + name] = Answer(data, "text/html")
    site[prefix] = site.routes[f"{prefix}index.html"]
    return site.url(prefix)
