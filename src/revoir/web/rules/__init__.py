"""The rule pages. `consistency.watching.watched` says what a rule may touch, and `access` who may change it."""

from revoir.web.rules import discovery, editing, overview, rule, trial

routes = [route for module in (discovery, editing, overview, rule, trial) for route in module.routes]
