"""Wrappers and rules. `files` keeps rules, `checks` runs them, and `watching` has the service run them.

The manager reaches them through `managed`, which limits each person to what they may read and reach.
"""
