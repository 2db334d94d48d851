"""Each stated limit, passed at its real size under the cap.

A trial checks what docs/reference/limits.md promises, and then yields its name and its cost. The name has the
constants of `revoir.model.limits` that it tries.
"""

import ast
import re
from pathlib import Path

from revoir.model import limits


def untried():
    """The limits that no trial is named after."""
    tried = {"KIB", "MIB", "GIB"}
    for path in Path(__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Yield(ast.Tuple([ast.Constant(str(name)), *_])):
                    tried.update(re.findall(r"\w+", name))
    return set(filter(str.isupper, vars(limits))) - tried
