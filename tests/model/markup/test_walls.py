from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.markup import walls
from revoir.model.markup.walls import look_of
from revoir.model.outcomes import Outcome

URL = "https://a.test/report"
FIELDS = "<form><label>Name<input name=user></label><INPUT TYPE='Password'><button>Go</button></form>"
PROSE = "<p>The committee met on Tuesday, and agreed on little. " * 50
MENU = f"<nav>{'<a href=x>One of many sections</a>' * 50}</nav>"
HEADLINES = "<li><a href=x>The council votes on the harbour plan at last</a>" * 30


@pytest.mark.parametrize(
    ("outcome", "html"),
    [
        (Outcome.SIGN_IN, FIELDS),
        (Outcome.SIGN_IN, f"<title>Acme</title>{MENU}{FIELDS}<footer>{PROSE}</footer>"),
        (Outcome.SIGN_IN, f"<h1><span>Log in</span> to Acme</h1>{FIELDS}{PROSE[:1000]}"),
        (Outcome.SIGN_IN, f"<title>ログイン</title>{FIELDS}{PROSE[:1000]}"),
        (Outcome.SIGN_IN, "<h1>Sign in</h1><form><input type=email><button>Next</button></form>"),
        (Outcome.SIGN_IN, "<h2>Your session has expired</h2><a href=/sso>Continue</a>"),
        (Outcome.SIGN_IN, "<meta http-equiv=refresh content='0; url=/login?next=/report'>Redirecting…"),
        (Outcome.SIGN_IN, "<script>location.replace('/users/sign_in')</script>"),
        (Outcome.SIGN_IN, f"<title>Acme Widgets Limited customer login</title>{FIELDS}{PROSE[:1000]}{HEADLINES}"),
        (Outcome.SIGN_IN, f"<title>Acme</title><h2>Sign in</h2>{FIELDS}{PROSE[:500]}"),
        (Outcome.CHALLENGE, "<title>Acme - Are you a robot?</title><div id=px-captcha></div><p>Press and hold"),
        (Outcome.CHALLENGE, "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue"),
        (Outcome.CHALLENGE, "<title>Just a moment...</title><script>solve()</script>"),
        (Outcome.CHALLENGE, "<title>Acme</title><h1>Please verify you are a human</h1><div class=g-recaptcha></div>"),
        (Outcome.ERROR_PAGE, "<title>503 Service Unavailable</title><h1>Sorry</h1>"),
        (Outcome.BLANK, " \n"),
        (Outcome.BLANK, "<!doctype html><title>Report</title><style>p>a{}</style><body><!-- <p>x --></body>"),
        (Outcome.BLANK, "<svg class=spinner><title>Busy</title><circle r=5 /></svg>"),
        (Outcome.GOOD, "<svg><path d='M0 0'/><text>Confirmed dead: 3</text></svg>"),
        (Outcome.GOOD, "<p>Hi"),
        (Outcome.GOOD, "<img src=chart.png>"),
        (Outcome.GOOD, "<p>Loading bay 3 is closed"),
        (Outcome.GOOD, f"<h1>Minutes</h1>{PROSE[:300]}{FIELDS}"),
        (Outcome.GOOD, f"<header>{FIELDS}</header><p>Confirmed dead: 3"),
        (Outcome.GOOD, f"<div class=page><header>{FIELDS}</header><p>Confirmed dead: 3</div>"),
        (Outcome.GOOD, f"<h1>Toll</h1><p>Confirmed dead: 3<div class=sidebar><h2>Log in</h2>{FIELDS}</div>"),
        (Outcome.GOOD, f"<h1>Toll</h1><p>Confirmed dead: 3{FIELDS}"),
        (Outcome.GOOD, f"<p>Confirmed dead: 3<aside><h2>Log in</h2>{FIELDS}</aside>"),
        (Outcome.GOOD, f"<p>Confirmed dead: 3<dialog>{FIELDS}</dialog>"),
        (Outcome.GOOD, f"<h1>How to log in</h1>{PROSE}{FIELDS}"),
        (Outcome.GOOD, "<h1>Change your password</h1><input type=password><input type=password>"),
        (Outcome.GOOD, "<h1>Welcome back, Ann</h1><p>Balance: 5 <a href=/out>Sign out</a>"),
        (Outcome.GOOD, "<h1>Login failures rise</h1><p>There were 12 today. <a href=/>Home</a>"),
        (Outcome.GOOD, f"<title>Are you a robot?</title>{PROSE}"),
        (Outcome.GOOD, f"<title>Gazette</title><div id=top>{FIELDS}</div>{HEADLINES}"),
        (Outcome.GOOD, f"<title>Gazette</title><div><h2>Log in</h2>{FIELDS}</div>{HEADLINES}"),
        (Outcome.GOOD, f"<title>Minutes</title><div><h2>Log in</h2>{FIELDS}</div>{PROSE[:1500]}"),
        (Outcome.GOOD, f"<h1>The bank's login fails for a third day</h1>{PROSE[:1500]}{FIELDS}"),
        (Outcome.GOOD, f"<h1>Authentication</h1>{HEADLINES}"),
        (Outcome.GOOD, f"<h1>Unusual traffic on the ring road</h1>{PROSE[:400]}"),
        (Outcome.GOOD, "<h1>Are you a robot?</h1><img src=comic.png>"),
        (Outcome.GOOD, f"<title>verify you are human - Search</title><input name=q>{HEADLINES}"),
        (Outcome.GOOD, "<title>Status</title><h1>Service unavailable</h1>"),
    ],
)
def test_what_a_document_looks_like(outcome, html):
    assert look_of(URL, html) is outcome


def test_a_source_that_nobody_saw_run_may_draw_the_page():
    assert look_of(URL, "<div id=app></div><script src=a.js></script>", scripts_may_draw=True) is Outcome.GOOD


@given(
    st.lists(st.sampled_from([FIELDS, "<h1>Log in", "<title>Not found</title>", "<", "</div>", "<nav></nav>", "\0"]))
)
def test_nothing_after_an_article_makes_it_a_wall(parts):
    assert look_of(URL, f"<div>{PROSE}</div>{''.join(parts)}") is Outcome.GOOD


BOX = f"<h2>Log in</h2>{FIELDS}<a href=/lost>Forgot your password?</a>"
NOTICE = "<p>The bridge is closed until further notice. Please use the ferry."
TOPICS = "".join(f"<tr><td><a href=t>{name}</a><td>by Ann" for name in ("Chain slips", "Best tyres?", "Rides in May"))
LEGAL = "<ul><li><a href=t>Terms of use</a><li><a href=p>Our privacy policy</a><li><a href=n>Create an account</a></ul>"
PITCH = "<h1>Ship faster with us</h1><p>Thousands of teams plan their work here, in every corner of the world."


@pytest.mark.parametrize(
    "html",
    [
        f"<title>Bike forum</title><table>{TOPICS}</table><div>{BOX}</div>",
        f"<title>Bike forum</title><table>{TOPICS}</table><p>You must log in to post.{FIELDS}",
        f"<title>Forum</title><table><tr><td class=leftcol>{BOX}<td>{NOTICE}</table>",
        f"<title>Gazette</title><div id=content>{NOTICE}</div><div id=rightSidebar>{BOX}</div>",
        f"<title>Gazette</title><div class='col-4 widget-area'><h1>Login</h1>{FIELDS}</div><div>{NOTICE}</div>",
        f"<title>Gazette</title><main><p>No news today.</main><div>{BOX}</div>",
        f"<title>Gazette</title><main><article>{NOTICE}</article><section>{BOX}</section></main>",
        f"<title>Bridge closed - Gazette</title><h1>Bridge closed</h1>{NOTICE}<div>{BOX}</div>",
        f"<title>Bridge closed - Gazette</title><div>{BOX}</div><h2>Bridge closed</h2>{NOTICE}",
        f"<title>Thread</title><div class=post><p>Has anyone seen my cat?</div><p>Log in to reply{FIELDS}",
        f"<title>Shop</title><div class=dropdown-menu>{BOX}</div><p>We are closed on Mondays.",
        f"<title>Shop</title><div class='modal fade'>{BOX}</div><p>Sold out",
        f"<title>Comic</title><main><img src=today.png></main><div class=block-user-login>{BOX}</div>",
        f"<title>Club</title><form id=aspnetForm><div id=side_bar><input type=password></div>{NOTICE}</form>",
        f"<title>Verein</title><div id=left><h2>Anmelden</h2>{FIELDS}</div><p>Das Training fällt heute aus.",
    ],
)
def test_a_short_page_with_a_sign_in_box_beside_it_is_the_page(html):
    assert look_of(URL, html) is Outcome.GOOD


@pytest.mark.parametrize(
    "html",
    [
        f"<title>Acme</title><main>{BOX}</main>{LEGAL}",
        f"<title>Acme</title><h1>Acme</h1><img src=logo.png>{FIELDS}<p>© Acme Limited. All rights reserved.",
        f"<title>Acme</title><div class=left>{PITCH}</div><div class=right>{BOX}</div>",
        f"<title>Sign in · Acme</title><main>{PITCH}</main><div class=side-panel>{FIELDS}</div>",
        f"<title>Acme</title><div class='layout has-sidebar'><div>{BOX}</div></div>",
        f"<title>Acme</title><div class=modal>{BOX}</div><p>Loading…",
        f"<title>Bridge closed - Gazette</title><h1>Bridge closed</h1>{NOTICE}<p>Sign in to continue reading.{FIELDS}",
        f"<title>Bike forum</title><main><p>You must be logged in to view this forum.</main><div>{BOX}</div>",
        f"<title>Blog</title><article><p>This content is password protected.{FIELDS}</article>",
        f"<title>Acme</title><main><p>Your session has expired.</main><div id=right>{BOX}</div>",
        f"<title>Club</title><div id=left>{BOX}</div><div id=content><p>Access denied. This area is for members only.",
        "<title>Router</title><table><tr><td>Name<td><input><tr><td>Key<td><input type=password></table>",
        f"<title>Verein</title><div id=left>{FIELDS}</div><main><p>Bitte anmelden, um diese Seite zu sehen.</main>",
        f"<title>Webmail</title><div class=right>{FIELDS}</div><p>Example Webmail",
    ],
)
def test_a_sign_in_form_in_the_place_of_a_page_is_a_wall(html):
    assert look_of(URL, html) is Outcome.SIGN_IN


def test_parts_within_each_other_are_not_each_searched_to_the_end_of_the_page(monkeypatch):
    searched, pattern = [], walls._SMALL_PRINT
    noting = SimpleNamespace(search=lambda text: searched.append(len(text)) or pattern.search(text))
    monkeypatch.setattr(walls, "_SMALL_PRINT", noting)
    lists = f"<ul><li><p>{'some plain words ' * 60}</p>" * 400 + "<a href=/more>More</a>"
    assert look_of(URL, f"<title>Acme</title>{FIELDS}{lists}") is Outcome.GOOD
    assert 0 < sum(searched) < len(lists)
