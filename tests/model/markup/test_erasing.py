import html
import random

import pytest

from revoir.model.markup.erasing import Eraser, ShownContent


def eraser(forgotten, kept):
    shown = ShownContent(), ShownContent()
    for each, markup in zip(shown, (forgotten, kept), strict=True):
        each.add_state(markup)
    return Eraser.of(*shown)


@pytest.mark.parametrize(
    ("forgotten", "later", "erased"),
    [
        ("<p>no", "<p> no <p>no more", "<p> [forgotten] <p>no more"),
        ("<p>it was me", "<pre>so it was me, at ten</pre>", "<pre>so [forgotten], at ten</pre>"),
        ("<p>From: Quentin", '<a title="to QUENTIN" class="quentin">', '<a title="to [forgotten]" class="quentin">'),
        ("<p>Balance 1333", "<p>Balance 1333 &amp; 1000", "<p>Balance [forgotten] &amp; 1000"),
        ('<img src="data:a">', '<img src="data:a"><img src="logo">', '<img src=""><img src="logo">'),
        ("<p>秘密の手紙", '<iframe srcdoc="<p>秘密の手紙。新">', '<iframe srcdoc="&lt;p&gt;[forgotten]。新">'),
        ("<p>orange", "<style>p { color: orange }</style>", "<style>p { color: orange }</style>"),
    ],
)
def test_only_what_was_first_shown_goes(forgotten, later, erased):
    kept = '<p>Balance 1000<p>it was<p>me<img src="logo">'
    assert eraser(kept + forgotten, kept).state(later) == erased


def test_whatever_the_states_no_new_word_stays_and_earlier_states_are_unchanged():
    chance = random.Random(1)

    def state(prefix):
        def line():
            return html.escape(" ".join(chance.choices([f"{prefix}{chance.random()}", "<&", "the", '"', "\n"], k=4)))

        shapes = ("<p>{}", '<input value="{}">', '<b data-x="1" title="{}">', "<textarea>{}</textarea>")
        return "".join(chance.choice(shapes).format(line()) for _ in range(5))

    for _ in range(300):
        kept, forgotten, later = state("early"), state("secret"), state("later")
        erasing = eraser(kept + forgotten, kept)
        assert erasing.state(kept) == kept
        assert "secret" not in erasing.state(f'{later}{forgotten}<iframe srcdoc="{html.escape(forgotten)}">')
