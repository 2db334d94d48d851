from revoir.replay.pdf.pages import pdf_pages
from tests.support.pdf import pdf_with

# Makes the font's `x` mean a mathematical italic x.
TO_UNICODE = "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfchar <78> <D835DC65> endbfchar"


def test_lines_keep_their_place_after_letters_beyond_16_bits():
    plain = pdf_with("xxxx) Tj 0 -100 Td (second) Tj 0 -100 Td (third")
    mapping = f"99 0 obj<</Length {len(TO_UNICODE)}>>stream\n{TO_UNICODE}\nendstream endobj\nxref\n"
    mapped = plain.replace(b"/Helvetica", b"/Helvetica/ToUnicode 99 0 R").replace(b"xref\n", mapping.encode(), 1)
    [expected], [page] = pdf_pages(plain), pdf_pages(mapped)
    assert [text for _, text in page.lines] == ["\U0001d465" * 4, "second", "third"]
    assert [box for box, _ in page.lines] == [box for box, _ in expected.lines]
