"""The topics share one object, so none may hide a member of another."""

import ast
import inspect
from collections import defaultdict

from revoir.api.base import Topic
from revoir.hosting.revoir import Revoir


def members_of(topic):
    """Its methods and constants, and the attributes that it sets on `self`."""
    attributes = {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(topic)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }
    return attributes | {name for name, value in vars(topic).items() if name[:2] != "__" or inspect.isfunction(value)}


def test_no_two_topics_have_a_member_of_the_same_name():
    owners = defaultdict(list)
    for topic in (each for each in Revoir.__mro__ if issubclass(each, Topic)):
        for name in members_of(topic):
            owners[name].append(topic.__name__)
    assert (owners["_page_id"], owners["_remark"]) == (["Annotating"], ["Topic"])
    assert {name: topics for name, topics in owners.items() if len(topics) > 1} == {}
