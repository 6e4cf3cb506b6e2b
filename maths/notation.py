"""Ways to write a term: for the terminal, in LaTeX, and in the Python syntax of a rule file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .size import Size

ANY, OR, AND, NOT, COMPARISON, MODULO, SUM, PRODUCT, ATOM = range(9)
"""How tightly a piece of a formula binds. One that binds less than its place asks for gets brackets."""

Form = tuple[str, int, tuple[int, ...]]
"""An operation's template, how tightly it binds, and how tightly each operand must."""


@dataclass(frozen=True)
class Notation:
    forms: Mapping[str, Form]
    brackets: str
    spell_name: Callable[[str], str] = str
    spell_number: Callable[[str], str] = str

    def name(self, name: str) -> tuple[str, int]:
        return self.spell_name(name), ATOM

    def number(self, text: str) -> tuple[str, int]:
        binding = ANY if text.startswith("−") else PRODUCT if "·" in text and not text.startswith("(") else ATOM
        spelled = self.spell_number(text)
        return (self.brackets.format(spelled), ATOM) if binding == ANY else (spelled, binding)

    def operation(self, op: str, operands: Sequence[tuple[str, int]]) -> tuple[str, int]:
        template, binding, needed = self.forms[op]
        pieces = zip(operands, needed, strict=True)
        return template.format(*(t if has >= needs else self.brackets.format(t) for (t, has), needs in pieces)), binding


def number_text(value: float | Size) -> str:
    if isinstance(value, Size):
        return str(value)
    return (f"{value + 0:.4g}" if isinstance(value, float) else str(value)).replace("-", "−")


def infix(template: str, signs: str) -> dict[str, Form]:
    """The operations that stand between their operands in every notation."""
    bindings = {
        "+": (SUM, (SUM, SUM)),
        "-": (SUM, (SUM, PRODUCT)),
        **dict.fromkeys(("<=", ">=", "<", ">", "==", "!="), (COMPARISON, (MODULO, MODULO))),
        "%": (MODULO, (PRODUCT, ATOM)),
        "and": (AND, (AND, AND)),
        "or": (OR, (NOT, NOT)),
    }
    pairs = zip(bindings.items(), signs.split(), strict=True)
    return {op: (template.replace("@", sign), *binding) for (op, binding), sign in pairs}


TEXT = Notation(
    {
        **infix("{} @ {}", "+ − ≤ ≥ < > = ≠ mod and or"),
        "*": ("{}·{}", PRODUCT, (PRODUCT, PRODUCT)),
        "/": ("{}/{}", PRODUCT, (PRODUCT, ATOM)),
        "//": ("⌊{} / {}⌋", ATOM, (PRODUCT, ATOM)),
        "ceil": ("⌈{} / {}⌉", ATOM, (PRODUCT, ATOM)),
        "neg": ("−{}", MODULO, (PRODUCT,)),
        "max": ("max({}, {})", ATOM, (ANY, ANY)),
        "min": ("min({}, {})", ATOM, (ANY, ANY)),
        "sqrt": ("√({})", ATOM, (ANY,)),
        "not": ("not {}", NOT, (ATOM,)),
    },
    "({})",
)

_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_NAME = re.compile(r"(.*?)([₀-₉]*)(′*)", re.DOTALL)
_LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{"\\": r"\backslash ", "^": r"\hat{}", "~": r"\sim ", " ": r"\ ", "−": "-", "·": r"\cdot ", "²": "^2"},
    **{"⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ", "⌉": r"\rceil ", "Π": r"\Pi "},
    **{"α": r"\alpha ", "β": r"\beta ", "γ": r"\gamma ", "ε": r"\varepsilon ", "μ": r"\mu ", "σ": r"\sigma "},
}


def name_parts(name: str) -> tuple[str, str, int]:
    """Its letters, its subscript and the number of its primes."""
    parts = _NAME.fullmatch(name)
    assert parts
    return parts[1], parts[2].translate(_DIGITS), len(parts[3])


def _latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX_SIGNS))


def _latex_name(name: str) -> str:
    letters, index, primes = name_parts(name)
    return _latex_text(letters) + "'" * primes + (f"_{{{index}}}" if index else "")


LATEX = Notation(
    {
        **infix("{} @ {}", r"+ - \le \ge < > = \ne \bmod \land \lor"),
        "*": (r"{} \cdot {}", PRODUCT, (PRODUCT, PRODUCT)),
        "/": (r"\frac{{{}}}{{{}}}", ATOM, (ANY, ANY)),
        "//": (r"\left\lfloor \frac{{{}}}{{{}}} \right\rfloor", ATOM, (ANY, ANY)),
        "ceil": (r"\left\lceil \frac{{{}}}{{{}}} \right\rceil", ATOM, (ANY, ANY)),
        "neg": ("-{}", MODULO, (PRODUCT,)),
        "max": (r"\max({}, {})", ATOM, (ANY, ANY)),
        "min": (r"\min({}, {})", ATOM, (ANY, ANY)),
        "sqrt": (r"\sqrt{{{}}}", ATOM, (ANY,)),
        "not": (r"\lnot {}", NOT, (ATOM,)),
    },
    "({})",
    _latex_name,
    _latex_text,
)


def ascii_name(name: str) -> str:
    """`q₀′` as it is typed: `q0_new`."""
    letters, index, primes = name_parts(name)
    return letters + index + "_new" * primes


PYTHON = Notation(
    {
        **TEXT.forms,
        **infix("{} @ {}", "+ - <= >= < > == != % and or"),
        "*": ("{}*{}", PRODUCT, (PRODUCT, ATOM)),
        **dict.fromkeys(("/", "//"), ("{} // {}", PRODUCT, (PRODUCT, ATOM))),
        "ceil": ("-(-{} // {})", MODULO, (ATOM, ATOM)),
        "neg": ("-{}", MODULO, (ATOM,)),
        "sqrt": ("{} ** 0.5", MODULO, (ATOM,)),
    },
    "({})",
    ascii_name,
    lambda text: text.replace("−", "-"),
)
