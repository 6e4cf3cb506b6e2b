"""Which way each clause of a condition goes in a test. Leaving out one that never decides cannot be noticed there."""

import ast
import builtins
import itertools
from functools import partial

from mutations import CONDITIONS, recompile


def record_clauses(functions, names):
    """For good. `functions` are by file. Gives a set of (file, place, truth), which grows."""
    seen = set()

    def record(is_tested, file, place, value):
        seen.add((file, place, bool(value) if is_tested or isinstance(value, bool) else None))
        return value

    builtins._record_clause = record
    for path, own in functions.items():
        tree = ast.parse(path.read_text("utf-8"))
        recompile(tree, path, own, partial(_wrap, tree, names[str(path)]))
    return seen


def clauses_needed(mutant):
    """A test can notice the mutant only if it has seen one of these. Empty where any test of its line may."""
    old, new, parent = mutant.old, mutant.new, mutant.ancestors[-1]
    if isinstance(old, ast.BoolOp) and not isinstance(getattr(new, "value", None), bool):
        kept = [*map(ast.dump, new.values if len(old.values) > 2 else [new])]
        dropped = next((each for each in old.values if ast.dump(each) not in kept), old.values[-1])
        if not any(isinstance(each, ast.NamedExpr) for each in ast.walk(dropped)):
            return _seen(dropped, isinstance(old.op, ast.Or), None)
    elif isinstance(old, ast.IfExp) and not _is_clause(old, parent):
        return _seen(old.test, ast.dump(new) != ast.dump(old.body))
    elif isinstance(new, ast.Constant) and not isinstance(old, ast.Constant | ast.IfExp) and _is_clause(old, parent):
        return _seen(old, not new.value, None)
    chain = [*mutant.ancestors, old]
    around = [node for above, node in itertools.pairwise(chain) if _is_clause(node, above)]
    return _seen(around[-1], True, False, None) if around else []


def _seen(clause, *truths):
    return [str([_place(clause), truth]) for truth in truths]


def _place(node):
    return f"{node.lineno}:{node.col_offset}-{node.end_lineno}:{node.end_col_offset}"


def _is_clause(node, parent):
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "attr", "") in CONDITIONS and parent.args[1:2] == [node]
    if isinstance(parent, ast.BoolOp):
        return node in parent.values
    return isinstance(parent, ast.If | ast.IfExp) and node is parent.test


def _wrap(tree, file):
    def wrapped(node, parent):
        if not _is_clause(node, parent):
            return node
        # Python does not ask for the truth of the last operand, which may have none.
        tested = not isinstance(parent, ast.BoolOp) or node is not parent.values[-1]
        given = map(ast.Constant, (tested, file, _place(node)))
        return ast.copy_location(ast.Call(ast.Name("_record_clause", ast.Load()), [*given, node], []), node)

    for parent in list(ast.walk(tree)):
        for field, value in ast.iter_fields(parent):
            if field in ("test", "values", "args") and isinstance(parent, ast.If | ast.IfExp | ast.BoolOp | ast.Call):
                new = [wrapped(each, parent) for each in value] if isinstance(value, list) else wrapped(value, parent)
                setattr(parent, field, new)
