"""The notation of terms for a browser."""

import html

from ...maths.notation import ANY, ATOM, MODULO, NOT, PRODUCT, Notation, infix, name_parts


def _mathml_name(name: str) -> str:
    letters, index, primes = name_parts(name)
    base, prime = f"<mi>{html.escape(letters)}</mi>", f"<mo>{'′' * primes}</mo>"
    if index:
        return f"<msubsup>{base}<mn>{index}</mn>{prime}</msubsup>" if primes else f"<msub>{base}<mn>{index}</mn></msub>"
    return f"<msup>{base}{prime}</msup>" if primes else base


_FRACTION, _PAIR = "<mfrac><mrow>{}</mrow><mrow>{}</mrow></mfrac>", "<mrow><mo>(</mo>{}<mo>,</mo>{}<mo>)</mo></mrow>"
MATHML = Notation(
    {
        **infix("{}<mo>@</mo>{}", "+ − ≤ ≥ &lt; &gt; = ≠ mod and or"),
        "*": ("{}<mo>⋅</mo>{}", PRODUCT, (PRODUCT, PRODUCT)),
        "/": (_FRACTION, ATOM, (ANY, ANY)),
        "//": (f"<mrow><mo>⌊</mo>{_FRACTION}<mo>⌋</mo></mrow>", ATOM, (ANY, ANY)),
        "ceil": (f"<mrow><mo>⌈</mo>{_FRACTION}<mo>⌉</mo></mrow>", ATOM, (ANY, ANY)),
        "neg": ("<mrow><mo>−</mo>{}</mrow>", MODULO, (PRODUCT,)),
        "max": (f"<mi>max</mi>{_PAIR}", ATOM, (ANY, ANY)),
        "min": (f"<mi>min</mi>{_PAIR}", ATOM, (ANY, ANY)),
        "sqrt": ("<msqrt>{}</msqrt>", ATOM, (ANY,)),
        "not": ("<mo>not</mo>{}", NOT, (ATOM,)),
    },
    "<mrow><mo>(</mo>{}<mo>)</mo></mrow>",
    _mathml_name,
    lambda text: f"<mn>{html.escape(text)}</mn>",
)
