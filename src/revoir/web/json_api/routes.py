"""What the JSON API offers. A GET changes nothing, since a read-only token opens it."""

from functools import partial

from aiohttp import web

from revoir.api.library import Library
from revoir.api.rules.named import NamedRules, wrap_stored
from revoir.web.guard.access import is_at_server, is_owner
from revoir.web.json_api.answering import answer, explaining
from revoir.web.json_api.description import openapi
from revoir.web.json_api.endpoints import PREFIX, Endpoint
from revoir.web.reader import Reader
from revoir.web.responses import view
from revoir.web.rules import rules_for
from revoir.web.upkeep.transfer import import_as_json


def _rules(request: web.Request) -> NamedRules:
    return NamedRules(rules_for(request))


ENDPOINTS = (
    Endpoint("GET", "pages", Library.pages),
    Endpoint("GET", "count", Library.count),
    Endpoint("GET", "sites", Library.sites),
    Endpoint("GET", "search", Library.search),
    Endpoint("GET", "show", Library.show),
    Endpoint("GET", "body", Library.stream),
    Endpoint("GET", "text", Library.text),
    Endpoint("GET", "timeline", Library.timeline),
    Endpoint("GET", "diff", Library.diff),
    Endpoint("GET", "trail", Library.trail),
    Endpoint("GET", "trails", Library.trails),
    Endpoint("GET", "stats", Library.stats),
    Endpoint("GET", "status", Library.status),
    Endpoint("GET", "tags", Library.tags),
    Endpoint("GET", "note", Library.note),
    Endpoint("GET", "pictures", Library.unreached_pictures),
    Endpoint("GET", "filters", Library.filters),
    Endpoint("GET", "config", Library.config),
    Endpoint("GET", "exclusions", Library.exclusions),
    Endpoint("GET", "thinning", Library.thinning),
    Endpoint("GET", "quota", Library.quota),
    Endpoint("GET", "rules", Library.rules),
    Endpoint("GET", "wrap", wrap_stored),
    Endpoint("GET", "common", Library.common),
    Endpoint("GET", "users", Library.users, is_owner),
    Endpoint("GET", "service", Library.service_status, is_owner),
    Endpoint("POST", "pin", Library.pin),
    Endpoint("POST", "tag", Library.tag),
    Endpoint("POST", "note", Library.write_note),
    Endpoint("POST", "filters", Library.save_filter),
    Endpoint("POST", "filters/remove", Library.remove_filter),
    Endpoint("POST", "pause", Library.pause),
    Endpoint("POST", "resume", Library.resume),
    Endpoint("POST", "past", Library.enter_past),
    Endpoint("POST", "past/live", Library.go_live),
    Endpoint("POST", "exclude", Library.exclude),
    Endpoint("POST", "status/clear-errors", Library.clear_errors),
    Endpoint("POST", "config", Library.ask_to_change_settings),
    Endpoint("POST", "forget", Library.ask_to_forget),
    Endpoint("POST", "purge", Library.ask_to_purge),
    Endpoint("POST", "thin", Library.ask_to_thin),
    Endpoint("POST", "redact", Library.ask_to_redact),
    Endpoint("POST", "compact", Library.compact),
    Endpoint("POST", "render", Library.render),
    Endpoint("POST", "reindex", Library.reindex),
    Endpoint("POST", "verify", Library.verify),
    Endpoint("POST", "export", Library.stream_export),
    Endpoint("POST", "rules/check", NamedRules.check_rule, subject=_rules),
    Endpoint("POST", "rules/add", NamedRules.add_rule, subject=_rules),
    Endpoint("POST", "rules/remove", NamedRules.remove_rule, subject=_rules),
    Endpoint("POST", "rules/accept", NamedRules.accept_item, subject=_rules),
    Endpoint("POST", "rules/same", NamedRules.declare_same, subject=_rules),
    Endpoint("POST", "rules/discover", NamedRules.discover_rules, subject=_rules),
    Endpoint("POST", "rules/fix", NamedRules.fix_rule, subject=_rules),
    Endpoint("POST", "rules/watch", NamedRules.watch_rules, subject=_rules),
    Endpoint("POST", "pictures", Library.fetch_pictures, is_at_server),
    Endpoint("POST", "save", Library.save, is_at_server),
)


@view
def describe(request: web.Request, _: Reader) -> web.Response:
    return web.json_response(openapi(ENDPOINTS) | {"servers": [{"url": str(request.url.origin())}]})


routes = [web.route(each.verb, PREFIX + each.path, partial(explaining, partial(answer, each))) for each in ENDPOINTS]
routes.append(web.post(f"{PREFIX}import", partial(explaining, import_as_json)))
routes.append(web.get(f"{PREFIX}openapi.json", describe))
