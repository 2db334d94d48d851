"""Adding a rule's missing items to the file that lacks them."""

from revoir.consistency.fixing.plan import Fixed, Plan, fix_rule

__all__ = ["Fixed", "Plan", "fix_rule"]
