"""The small mistakes that can be made in a source file, and making one in the running program."""

import ast
import copy
import gc
import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

OPERATORS = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult, ast.FloorDiv: ast.Mult},
    **{ast.Mod: ast.FloorDiv, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd},
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In},
}
BUILTINS = {"min": "max", "max": "min", "any": "all", "all": "any"}
ATTRIBUTES = {"begin": "end", "end": "begin", "span": "kernel", "kernel": "span", "stride": "dilation"}
CONDITIONS = ("require", "need", "prefer")
LEFT_ALONE = ("annotation", "returns", "decorator_list", "args")
"""Of a definition. They run once, at import."""
CONTEXT = 30
"""Characters of the code around a mutation that its key holds, at least."""


@dataclass
class Mutant:
    """One mistake at one place."""

    path: Path
    key: str
    """The function, and the code with «old → new» in it. It has no line number, so it survives edits elsewhere."""
    source: str
    """A digest of the function that it is in."""
    lines: range | None
    """A test can notice it only if it runs one of these. None for a constant of the module."""
    ancestors: list[ast.AST]
    old: ast.AST
    new: ast.AST

    def install(self, functions):
        """For good, so call it in a forked process. `functions` are the file's. Gives the file's new tree."""
        return recompile(self.ancestors[0], self.path, functions, lambda: _swap(self.ancestors[-1], self.old, self.new))


def recompile(tree, path, functions, change):
    """Gives the functions of a file the code that they have once `change` has changed its tree."""
    places = {code: place for place, code in _code_objects(tree, path).items()}
    change()
    after = _code_objects(ast.fix_missing_locations(tree), path)
    for function in functions:
        function.__code__ = after.get(places[function.__code__], function.__code__)
    return tree


def functions_of(paths):
    found = {Path(path): [] for path in paths}
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename in paths:
            found[Path(each.__code__.co_filename)].append(each)
    return found


def mutants_of(path, name):
    """`name` is how the keys call the file."""
    found, seen = [], Counter()
    for ancestors, node in _walk([ast.parse(path.read_text("utf-8"))]):
        scopes = [each for each in ancestors if isinstance(each, ast.FunctionDef | ast.ClassDef)]
        functions = [each for each in scopes if isinstance(each, ast.FunctionDef)]
        if not functions and not isinstance([*ancestors, node][1], ast.Assign | ast.AnnAssign):
            continue
        for new in _replacements(node, ancestors[-1]):
            key = f"{name} {scopes[-1].name if scopes else 'module'}: {_marked(ancestors, node, new)}"
            seen[key] += 1
            key += f" ({seen[key]})" if seen[key] > 1 else ""
            lines = _lines(ancestors, node) if functions else None
            source = _digest(functions[0] if functions else [*ancestors, node][1])
            found.append(Mutant(path, key, source, lines, ancestors, node, ast.copy_location(copy.copy(new), node)))
    return found


@cache
def _digest(definition):
    return hashlib.sha256(ast.dump(definition).encode()).hexdigest()[:16]


def _lines(ancestors, node):
    """From the start of its statement, because a constant on a line of its own may never be reported as run."""
    statement = next(each for each in reversed([*ancestors, node]) if isinstance(each, ast.stmt))
    return range(statement.lineno, node.end_lineno + 1)


def _walk(ancestors):
    parent = ancestors[-1]
    for field, value in ast.iter_fields(parent):
        if field in LEFT_ALONE and not isinstance(parent, ast.Call):
            continue
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.AST) and not isinstance(node, ast.Assert) and getattr(node, "arg", "") != "strict":
                yield ancestors, node
                yield from _walk([*ancestors, node])


def _replacements(node, parent):
    """Strings are never changed: most are prose, and a wrong op or attribute name fails at once."""
    match node:
        case ast.BinOp(op=ast.BitOr()) if getattr(getattr(parent, "func", None), "id", "") == "isinstance":
            yield from (node.left, node.right)
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in OPERATORS:
            yield _with(node, op=OPERATORS[type(op)]())
        case ast.Compare(ops=ops):
            for place, op in enumerate(ops):
                yield _with(node, ops=[*ops[:place], OPERATORS[type(op)](), *ops[place + 1 :]])
        case ast.BoolOp(values=values):
            yield from (_with(node, values=rest) if rest[1:] else rest[0] for rest in _each_left_out(values))
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.IfExp(body=body, orelse=orelse):
            yield from (body, orelse)
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Name(id=name, ctx=ast.Load()) if name in BUILTINS:
            yield _with(node, id=BUILTINS[name])
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in ATTRIBUTES:
            yield _with(node, attr=ATTRIBUTES[name])
        case ast.Tuple(elts=[_, _, *_]) | ast.Set(elts=[_, _, *_]) if _is_a_checklist(node, parent):
            yield from (_with(node, elts=rest) for rest in _each_left_out(node.elts))
        case ast.Expr(value=ast.Call()):
            yield ast.Pass()
    if isinstance(parent, ast.If) and node is parent.test and not _binds(node):
        yield ast.Constant(False)
    is_condition = isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") in CONDITIONS
    if is_condition and parent.args[1:2] == [node] and not isinstance(node, ast.Constant):
        yield ast.Constant(True)


def _is_a_checklist(node, parent):
    return isinstance(parent, ast.Compare | ast.comprehension | ast.For | ast.Return) and (
        node is not getattr(parent, "target", None)
    )


def _binds(node):
    return any(isinstance(each, ast.NamedExpr) for each in ast.walk(node))


def _each_left_out(items):
    return [items[:index] + items[index + 1 :] for index in range(len(items))]


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _swap(parent, old, new):
    for field, value in ast.iter_fields(parent):
        if value is old:
            setattr(parent, field, new)
        elif isinstance(value, list):
            setattr(parent, field, [new if each is old else each for each in value])


def _marked(ancestors, old, new):
    around = old
    for outer in reversed(ancestors):
        if len(ast.unparse(around)) >= CONTEXT or hasattr(outer, "orelse") or isinstance(around, ast.stmt):
            break
        around = outer
    mark = f"«{ast.unparse(old)} → {ast.unparse(new)}»"
    if around is old:
        return mark
    _swap(ancestors[-1], old, hole := ast.Name("HOLE"))
    before, _, after = ast.unparse(around).partition("HOLE")
    _swap(ancestors[-1], hole, old)
    return " ".join(f"{before[-CONTEXT:]}{mark}{after[:CONTEXT]}".split())


def _code_objects(tree, path):
    found, seen, waiting = {}, Counter(), [compile(tree, str(path), "exec", dont_inherit=True)]
    for code in waiting:
        seen[place := (code.co_qualname, code.co_firstlineno)] += 1
        found[*place, seen[place]] = code
        waiting += [each for each in code.co_consts if isinstance(each, CodeType)]
    return found
