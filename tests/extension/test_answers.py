"""What the host remembers of answers, for the pages that take one from memory."""

from revoir.model.http.body import Body
from revoir.model.values import Exchange, Kind, Request
from revoir.record.extension.answers import KnownAnswers

URL = "https://example.org/now.png"


def test_an_answer_is_not_taken_for_that_of_a_later_request(archive):
    answers = KnownAnswers(lambda: archive)
    answers.note_request(URL, 1)
    answers.remember(Exchange(Request(URL), 1, Kind.IMAGE, 200, (("ETag", '"red"'),), Body(b"red")))
    assert [step.body.read() for step in answers.recent_steps(URL)] == [b"red"]
    answers.note_request(URL, 2)
    assert list(answers.recent_steps(URL)) == []
