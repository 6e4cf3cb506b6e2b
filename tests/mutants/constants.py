"""Laws are built on import, out of other constants and by functions. After a mutation they are built again."""

import ast
import gc
import sys
from functools import cache
from pathlib import Path

from graphedit.maths.condition import Condition
from graphedit.maths.law import Law
from graphedit.passes.kit.rule import Rule

LAW_MAKERS = ("graphedit.passes.", "graphedit.maths.symbols")
"""The other modules' constants are sentinels and tables, which are built again only if the mistake is in them."""


class Constants:
    def __init__(self, modules):
        # A module moves to the end of sys.modules when its import is done, so each is behind those that it uses.
        self.modules = [module for module in list(sys.modules.values()) if module in modules]
        self.code = {
            module: _compiled(ast.parse(Path(module.__file__).read_text("utf-8")), module) for module in modules
        }
        ours = [vars(each) for name, each in sys.modules.items() if name.startswith(("graphedit.", "tests."))]
        self.holders = {}
        for names in ours:
            for name in names:
                self.holders.setdefault(name, []).append(names)
        caches = [each for each in gc.get_objects() if type(each) is type(cache(int))]
        self.caches = [each for each in caches if str(each.__module__).startswith("graphedit.")]
        self.caches = [each for each in self.caches if each.__module__ != "graphedit.graph.ir.schemas"]  # onnx's own

    def work_out(self, path=None, tree=None, statement=None):
        """`tree` is the mutated file, and `statement` the part of it that has the mistake."""
        self.forget()
        for module in self.modules:
            is_mutated = module.__file__ == str(path)
            for names, code in _compiled(tree, module, statement) if is_mutated else self.code[module]:
                self._run(module, names, code)
        self.forget()

    def forget(self):
        """All that was worked out before the mistake was made."""
        for each in self.caches:
            each.cache_clear()
        sys.modules["graphedit.graph.analysis.geometry"]._windows.clear()

    def _run(self, module, names, code):
        before = {name: vars(module)[name] for name in names if name in vars(module)}
        exec(code, vars(module))
        for name, old in before.items():
            new = vars(module)[name]
            if isinstance(old, Rule | Law | Condition) and new is not old:
                # In place, because the tests' parameters hold the old ones.
                body = {"body": old.body} if isinstance(old, Rule) else {}  # which has its new code already
                vars(old).clear()
                vars(old).update(vars(new) | body)
                vars(module)[name] = old
            else:
                for holder in self.holders[name]:
                    if holder[name] is old:
                        holder[name] = new


def _compiled(tree, module, mutated=None):
    """The statements that make constants or rules, each with the names that it binds."""
    found = []
    for statement in tree.body:
        if statement is mutated or module.__name__.startswith(LAW_MAKERS):
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                names = [each.id for each in ast.walk(statement) if _is_bound(each)]
            elif isinstance(vars(module).get(getattr(statement, "name", "")), Rule):
                names = [statement.name]
            else:
                continue
            future = [each for each in tree.body if getattr(each, "module", "") == "__future__"]
            found.append((names, compile(ast.Module([*future, statement], []), module.__file__, "exec")))
    return found


def _is_bound(node):
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
