"""Adding a rule's missing items to the file that lacks them."""

from revoir.consistency.fixing.plan import Fixed, FixPlan, fix_rule

__all__ = ["FixPlan", "Fixed", "fix_rule"]
