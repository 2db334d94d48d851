import pytest

from revoir.renderer.judging import shortfall_of

PROSE = " ".join(f"word{number}" for number in range(80))
LOGIN = "<title>Sign in</title><h1>Sign in</h1><form><input name=user><input type=password><button>Go</button></form>"
SHELL = "<noscript>You need to enable JavaScript to run this very fine little app.</noscript><script src=a></script>"


@pytest.mark.parametrize(
    ("source", "rendering", "shortfall"),
    [
        (f"<p>{PROSE}", f"<p>{PROSE}<p>And comments", None),
        (f"<p>{PROSE}<p>Accept our cookies", f"<p>{PROSE}", None),
        (f"{SHELL}<p>Loading", "<h1>Orders</h1><p>Two ferns", None),
        (f"{SHELL}<div v-cloak>{PROSE}</div>", "<h1>Orders</h1><p>Two ferns", None),
        (f"<p>{PROSE}", f"<x-a><template shadowrootmode=open><p>{PROSE}</template></x-a>", None),
        (f"<p>{PROSE}", "<h1>Menu</h1><p>word1 word2", "it lost text that the source has"),
        ("<p>Your balance is 100 euros", "<p>Oh dear", "it lost text that the source has"),
        (SHELL, "<div id=root></div>", "it gave a blank page"),
        (SHELL, LOGIN, "it asked to sign in"),
        (LOGIN, LOGIN, None),
    ],
)
def test_the_source_stays_unless_the_rendering_is_as_good(source, rendering, shortfall):
    assert shortfall_of("https://a.test/orders", source.encode(), rendering.encode()) == shortfall
