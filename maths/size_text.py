"""A size as it stands on a wire: `⌈H/2⌉`, `(W+2)`, `max(T−3,0)`."""

from collections.abc import Callable

from .size import Atom, Dim, Product, Quotient, Size, Variable, terms_of

Naming = Callable[[str], str]


def size_text(dim: Dim, naming: Naming = str, bare: bool = False) -> str:
    """Unless `bare`, a sum is in brackets, so that it can stand in a shape. `naming` may shorten the labels."""
    if not isinstance(dim, Size):
        return str(dim)
    if any(each.label == "?" for each in dim.variables):
        return "?"
    return f"({_sum(dim, naming)})" if len(terms_of(dim)) > 1 and not bare else _sum(dim, naming)


def _sum(dim: Dim, naming: Naming) -> str:
    terms = sorted(
        (not product, n < 0, -len(product), _product(product, abs(n), naming)) for product, n in terms_of(dim)
    )
    if terms[0][1] and not terms[-1][1]:  # 5−H, and not −H+5
        terms.insert(0, terms.pop())
    return "".join(("−" if negative else "+") + text for _, negative, _, text in terms).removeprefix("+")


def _product(product: Product, coefficient: int, naming: Naming) -> str:
    factors = sorted(_atom(atom, naming) for atom in product)
    return "·".join(factors if coefficient == 1 and factors else [str(coefficient), *factors])


def _atom(atom: Atom, naming: Naming) -> str:
    if isinstance(atom, Variable):
        return naming(atom.label)
    if not isinstance(atom, Quotient):
        among = sorted((isinstance(dim, int), _sum(dim, naming)) for dim in atom.among)
        return f"{'max' if atom.is_max else 'min'}({','.join(text for _, text in among)})"
    dividend, divisor = atom.dividend, size_text(atom.divisor, naming)
    if isinstance(dividend, Size) and dividend.offset + 1 == atom.divisor:
        return f"⌈{size_text(dividend - dividend.offset, naming)}/{divisor}⌉"
    is_product = "·" in divisor and len(terms_of(atom.divisor)) == 1
    return f"⌊{size_text(dividend, naming)}/{f'({divisor})' if is_product else divisor}⌋"
