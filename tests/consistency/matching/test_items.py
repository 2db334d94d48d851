"""One item against one. The cases are model-labelled; their people and papers are invented."""

# ruff: noqa: E501

import pytest

from tests.support.items import fails, listed, states

PAPER = "Mara Quill and Jörg Ostrander. Incremental repair of linked documents. In Proceedings of the International Conference on Very Large Data Bases, pp. 10-21, 2019."
SHORT = "M. Quill, J. Ostrander. Graph Sketching. VLDB 2019."
STAFF = "Lena Brandt, Research fellow since 2021, 118, 020 7946 "
JAPANESE = "森川 花子, 谷口 一郎: ウェブサイトの一貫性管理のための包含従属性の発見, 情報処理学会論文誌, Vol.50, No.3, pp.1-10, 2009."

VARIANTS = [
    ("ListenBacklog", "ListenBackLog"),
    ("Café Müller", "Cafe Muller"),
    ("ＡＢＣ　１２３", "ABC 123"),
    ("ﾃﾞｰﾀﾍﾞｰｽ", "データベース"),
    ("森川 花子", "森川花子"),
    ("Quill, Mara", "Mara Quill"),
    ("M. Quill", "Mara Quill"),
    (PAPER, "Quill, M., & Ostrander, J. (2019). Incremental Repair of Linked Documents. VLDB."),
    (PAPER, 'J. Ostrander, M. Quill, "Incremental repair of linked documents," Proc. VLDB \'19, Los Angeles, USA'),
    (PAPER, "Incremental repair of linked documents (with J. Ostrander), VLDB 2019 [pdf]"),
    (PAPER, "Quill M et al. Incremental repair of linked documents. Very Large Data Bases 2019;12(3):10-21"),
    (PAPER, "QUILL, OSTRANDER: INCREMENTAL REPAIR OF LINKED DOCUMENTS, 2019"),
    (PAPER, "Incremental repair of linked documents | M. Quill, J. Ostrander | VLDB 2019 (best paper award)"),
    (SHORT, "Ostrander, Jörg and Quill, Mara (2019) Graph sketching. Proc. of Very Large Data Bases."),
    (SHORT, "Graph Sketching, Mara Quill and Jorg Ostrander, VLDB, 2019"),
    ("M. Quill. Sketching graphs, Part II. VLDB 2019", "Quill, M. (2019): Sketching graphs (part 2), VLDB"),
    ("M. Quill. On-line data base tuning for all. VLDB 2019", "Quill (2019). Online database tuning for all."),
    (
        JAPANESE,
        "谷口一郎，森川花子「ウェブサイトの一貫性管理のための包含従属性の発見」情処論，５０巻３号（２００９年）",
    ),
    (JAPANESE, "ウェブサイトの一貫性管理のための包含従属性の発見 (森川, 谷口), 2009"),
    (
        "T. Yamada, H. Suzuki, and K. Sato, “A fast algorithm for mining frequent subgraphs,” IEEE Trans. Knowl. Data Eng., vol. 32, no. 4, pp. 100–112, Apr. 2020.",
        "Taro Yamada, Hanako Suzuki, Ken Sato: A Fast Algorithm for Mining Frequent Subgraphs. TKDE 32(4): 100-112 (2020)",
    ),
    (
        "Yamada T, Suzuki H. Deep learning for protein folding. Nature methods. 2020;17:1-9.",
        "Taro Yamada and Hanako Suzuki (2020) Deep learning for protein folding. Nat Methods 17, 1–9",
    ),
    (
        "Alice Smith and Bob Jones. Efficient Joins. SIGMOD 2019.",
        "A. Smith, B. Jones: Efficient joins, In Proc. ACM SIGMOD, pp. 1-12, 2019",
    ),
    (
        "Smith A., Jones B. Why is it slow? A study of caches. OSDI 2018",
        "A. Smith and B. Jones, 'Why is it slow?: a study of caches', in 13th USENIX Symposium on Operating Systems Design and Implementation, 2018.",
    ),
    (
        "A. Smith. Learning to rank with trees. ICML 2019, to appear.",
        "Learning to Rank with Trees - Alice Smith - International conference on machine learning (2019)",
    ),
    ("A. Smith, Learning to rank with trees, ICML 2019", "A. Smith Learning to rank with trees ICML 2019"),
    (
        "Alice Smith, Bob Jones. Learning to rank with trees. Information Retrieval 12(3), 2019",
        "[12] Smith & Jones 2019. Learning to rank with trees. Inf. Retr.",
    ),
    ("2019: Learning to rank with trees (ICML)", "Alice Smith. Learning to rank with trees. In ICML, 2019."),
    (
        "山田太郎, 鈴木花子. 分散データベースにおける問合せ最適化. DEIM 2020.",
        "鈴木 花子，山田 太郎：“分散データベースにおける問合せ最適化”，第12回データ工学と情報マネジメントに関するフォーラム (DEIM)，2020年3月",
    ),
    ("山田太郎: Webページの差分検出手法, DEIM2020", "山田 太郎, 「Ｗｅｂ ページの差分検出手法」, DEIM 2020"),
    (
        "Dupont, É. (2018). Étude des réseaux de neurones. Revue d'intelligence artificielle, 32.",
        "E. Dupont, Etude des reseaux de neurones, RIA 32, 2018",
    ),
    (
        "Smith A. Transactions without locks in main memory. VLDB 2019",
        "Alice Smith (2019): Transactions Without Locks in Main Memory, PVLDB 12",
    ),
    ("A. Smith. Query optimisation for streams. VLDB 2019", "A. Smith. Query optimization for streams. VLDB 2019"),
    (
        "A. Smith. Spanner: a globally distributed database. OSDI 2012",
        'Smith, Alice. "Spanner - A Globally-Distributed Database." OSDI (2012).',
    ),
    (
        "A. Smith, B. Jones, Scalable graph joins on GPUs, VLDB",
        "Jones B, Smith A: Scalable Graph Joins on GPUs. Proceedings of the VLDB Endowment",
    ),
    (
        "Alice Smith and Bob Jones. Scalable graph joins on GPUs. In Proceedings of ICDE, pages 1999-2010, 2021.",
        "Smith, A. and Jones, B., 2021. Scalable graph joins on GPUs. ICDE.",
    ),
    ("12 Harbour Road, Eastwick, EW1 2AB", "12 Harbour Rd., Eastwick EW1 2AB"),
    ("Darjeeling, first flush of 2025, 100 g, 12,50 €", "First flush of 2025 (Darjeeling), 100g, €12.5"),
    ("Concert in the old church, Eastwick, 3.5.2026, 19:30", "3 May 2026, 19:30: Concert in the old church, Eastwick"),
]
DIFFERENT = [
    ("X-Forwarded-For", "X-Forwarded-Host"),
    ("X-Forwarded", "X-Forwarded-Host"),
    ("edit*", "edit"),
    ("C", "C++"),
    ("os", "os.path"),
    ("DOCUMENT", "DOCUMENT_ARGS"),
    ("Alias", "AliasMatch"),
    ("Python 3.11", "Python 31.1"),
    ("Python 3", "Python 3.11"),
    ("京都", "東京都"),
    ("Jane Quill", "John Quill"),
    ("J. Quill", "K. Quill"),
    ("Ann Lee", "Anna Lee"),
    ("森川 花子", "森川 一郎"),
    ("Annual report of the group 2019", "Annual report of the group 2020"),
    ("Room 301, 12 Harbour Road, Eastwick", "Room 302, 12 Harbour Road, Eastwick"),
    ("Tel: 029-853-1111", "Tel: 029-853-1112"),
    ("Translating English into Japanese", "Translating Japanese into English"),
    ("The office is open on Monday", "The office is not open on Monday"),
    ("Seminar on graph theory, 3 March 2020", "Seminar on graph theory, 10 April 2020"),
    (PAPER, PAPER.replace("Incremental repair of linked documents", "Sampling the deep web")),
    (PAPER, PAPER.replace("Incremental repair of linked documents", "Graph Sketching")),
    (PAPER, PAPER.replace("repair", "discovery")),
    (PAPER, PAPER.replace("documents", "documents at scale")),
    (PAPER, PAPER.replace("documents", "documents, Part II")),
    (PAPER, PAPER.replace("2019", "2021")),
    (PAPER.replace("documents", "documents: Part I"), PAPER.replace("documents", "documents: Part II")),
    (PAPER.replace("documents", "documents I"), PAPER.replace("documents", "documents II")),
    (PAPER.replace("documents", "documents: Theory"), PAPER.replace("documents", "documents: Practice")),
    (PAPER.replace("Incremental", "Supervised"), PAPER.replace("Incremental", "Unsupervised")),
    (PAPER.replace("linked", "IPv4"), PAPER.replace("linked", "IPv6")),
    (SHORT, SHORT.replace("Graph Sketching", "Tree Hashing")),
    (SHORT, SHORT.replace("Graph", "Fast Graph")),
    (SHORT, SHORT.replace("Graph", "Tree")),
    ("Incremental repair of linked", PAPER),
    (JAPANESE, JAPANESE.replace("発見", "検証")),
    (JAPANESE, JAPANESE.replace("発見", "発見の高速化")),
    (JAPANESE.replace("発見", "発見(その1)"), JAPANESE.replace("発見", "発見(その2)")),
    ("A. Smith, B. Jones. Efficient Joins. SIGMOD 2019.", "A. Smith, B. Jones. Efficient Sorting. SIGMOD 2019."),
    (
        "A. Smith. Hashing. Data and knowledge engineering, 2019.",
        "A. Smith. Sketching. Data and knowledge engineering, 2019.",
    ),
    (
        "A. Smith. Tree Hashing. Data and knowledge engineering, 2019.",
        "A. Smith. Graph Sketching. Data and knowledge engineering, 2019.",
    ),
    (
        "A. Smith. Transactions in the cloud. Data and knowledge engineering, 2019.",
        "A. Smith. Transactions on the edge. Data and knowledge engineering, 2019.",
    ),
    ("A. Smith. Transactions in the cloud. VLDB 2019.", "A. Smith. Transactions on the edge. VLDB 2019."),
    ("A. Smith. Learning with labels. ICML 2019", "A. Smith. Learning without labels. ICML 2019"),
    ("A. Smith. Fast, small hashing of trees. ICML 2019", "A. Smith. Robust, small hashing of trees. ICML 2019"),
    ("A. Smith. BERT: pre-training of deep models. ACL 2019", "A. Smith. ELMo: pre-training of deep models. ACL 2019"),
    ("A. Smith. A survey of 2D graphs. ACL 2019", "A. Smith. A survey of 3D graphs. ACL 2019"),
    ("A. Smith. Overview of the search task 1. TREC 2019", "A. Smith. Overview of the search task 2. TREC 2019"),
    ("A. Smith. Overview of the search task (1). TREC 2019", "A. Smith. Overview of the search task (2). TREC 2019"),
    ("Alice Smith, Professor, Department of computer science", "Bob Jones, Professor, Department of computer science"),
    ("Alice Smith, PhD student, joined in 2019", "Bob Jones, PhD student, joined in 2019"),
    ("Alice Smith, PhD student, joined in 2019", "Alice Jones, PhD student, joined in 2019"),
    ("Version 1.2: bug fixes and improvements (2020)", "Version 1.3: bug fixes and improvements (2020)"),
    ("Introduction to Databases", "Introduction to Algorithms"),
    ("Calculus I", "Calculus II"),
    ("Calculus", "Calculus II"),
    ("Blue widget, $10", "Blue widget, $12"),
    ("Lung Ching, 50 g, 8,50", "Lung Ching, 50 g, 8,90"),
    ("Gyokuro, 50 g, 14,00 €", "Gyokuro, 14 g, 50,00 €"),
    ("50 €", "7,50 €"),
    ("5 °C", "-5 °C"),
    ("Keep at −5 °C in the dark", "Keep at 5 °C in the dark"),
    ("Sencha leaves, 1/2 lb", "Sencha leaves, 1.2 lb"),
    ("Sencha 7,50 €", "Sencha 7,50 $"),
    ("Newsletter March 2026", "Newsletter April 2026"),
    ("Minutes of the board meeting, March 2026", "Minutes of the board meeting, April 2026"),
    ("Our little newsletter, Issue 3, 2026", "Our little newsletter, Issue 4, 2026"),
    ("No parking on Sundays here", "Parking on Sundays here"),
    ("Jan Meyer", "May Meyer"),
    ("Darjeeling, first flush of 2025, 100 g, 12,50 €", "Darjeeling, first flush of 2025, 100 g, 13,50 €"),
    ("Darjeeling, first flush of 2025, 100 g, $12", "Darjeeling, first flush of 2025, 250 g, $12"),
    ("Concert in the old church, Eastwick, 3.5.2026", "Concert in the old church, Eastwick, 4.5.2026"),
    ("Concert in the old church, Eastwick, 3/5/2026", "Concert in the old church, Eastwick, 4/5/2026"),
    ("Concert in the old church, 3 May 2026, 19:30", "Concert in the old church, 3 May 2026, 20:00"),
    ("山田太郎, 鈴木花子: 情報検索, DEIM 2020", "山田太郎, 鈴木花子: 機械学習, DEIM 2020"),
    ("Alice Smith (2019). PhD thesis, University of Eastwick", "Bob Jones (2019). PhD thesis, University of Eastwick"),
    ("mod_proxy - Multi-protocol proxy server", "mod_cache - Multi-protocol proxy server"),
]


@pytest.mark.parametrize(("one", "other"), VARIANTS)
def test_variants(one, other):
    assert states(listed(one), listed(other, "Else")) == ["variant"]
    assert states(listed(other), listed(one, "Else")) == ["variant"]
    assert states(listed(one), listed("Before", other, "After", selector="ul")) == ["variant"]


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_items(one, other):
    assert fails(listed(one), listed(other, "Else"))
    assert fails(listed(other), listed(one, "Else"))
    assert fails(listed(one), listed("Before", other, "After", selector="ul"))


@pytest.mark.parametrize(
    ("dependent", "referenced", "state"),
    [
        (STAFF + "0999", STAFF + "0104", "differs"),
        ("Château Margaux 2015, dry red wine, 39.00", "Château Margaux 2015, dry red wine, 45.00", "differs"),
        (SHORT, SHORT.replace("VLDB", "VLDB Journal"), "differs"),
        (SHORT, SHORT.replace("VLDB", "ACM Transactions on Database Systems"), "differs"),
        (PAPER, PAPER.replace("Incremental", "Erratum: Incremental"), "differs"),
        (PAPER, "Erratum: " + PAPER, "differs"),
        (PAPER, PAPER.replace("repair", "repiar"), "differs"),
        (
            "M. Quill. Graphs, Volume 2. Harbour Press, 2019",
            "M. Quill. Graphs, Volume 1. Harbour Press, 2019",
            "differs",
        ),
        ("Mara Quill, PhD student", "Mara Quill, Lecturer", "differs"),
        ("Peanuts", "No peanuts", "differs"),
        (SHORT, SHORT.replace("Graph Sketching", "Tree Hashing"), "missing"),
        (PAPER, PAPER.replace("repair", "discovery"), "missing"),
        (STAFF + "0999", STAFF.replace("Lena", "Jonas") + "0999", "missing"),
        ("Guinea", "Papua New Guinea", "missing"),
        ("Trinidad", "Trinidad and Tobago", "missing"),
        ("Ann Lee", "Mary Ann Lee", "missing"),
        ("Guinea", "Guinea, Conakry", "present"),
        ("0123 456789", "0123 456 789", "variant"),
        ("+44 20 7946 0018", "020 7946 0018", "variant"),
    ],
)
def test_the_state_tells_another_thing_from_the_same_thing_with_a_difference(dependent, referenced, state):
    assert states(listed(dependent), listed(referenced, "Else")) == [state]
    assert states(listed(dependent), listed("Before", referenced, "After", selector="ul")) == [state]
