"""What a practitioner calls a block, read from its word (see `roles.py`). Names in the model play no part."""

import re
from collections import Counter
from collections.abc import Hashable
from functools import lru_cache

from ..ir import ops
from .units import Unit

LONGEST_WORD = 80
LONGEST_TITLE = 40

_EXCITATION = r"G[pm][pm]\*"
_ROLL = r"\|{0,2}"
"""Swin shifts its windows before the attention, and back after it."""
_ATTENTION = _ROLL + r"[mp]([mp/|*]|(?<=[|*])\+){0,12}a[mp+*]{0,4}s[mp/|]{0,3}a([mp]?\+(?=[mp]\+?))?"
_FEED_FORWARD = r"(mm|mm\*m)"
_SHORTCUT = r"(P?[pc]|P)?\+"
_KINDS = {
    "squeeze-and-excitation": r"G[pm][pm]\*\+?",
    "transformer layer": rf"({_ATTENTION}[mp]{_ROLL}\+){{1,2}}({_FEED_FORWARD}|cc|pp)\+",
    "attention": rf"{_ATTENTION}([mp]{_ROLL})?\+?",
    "feed-forward": rf"{_FEED_FORWARD}\+",
    "bottleneck block": rf"pcp{_SHORTCUT}|pc\+",
    "residual block": rf"cc{_SHORTCUT}",
    "inverted residual": r"pdp\+?",
    "depthwise-separable conv": r"dp\+?",
    "ConvNeXt block": r"d(mm|pp)\+",
    "ShuffleNet unit": r"pdpP\||/pdp\||pdpdp\|",
    "dense layer": r"\|pc|pc\|",
    "fire module": r"p(pc|cp)\|",
    "spatial pyramid pooling": r"p?PPP\|p?",
    "atrous spatial pyramid": r"(?=.*Gpu)(Gpu|p|c|dp){4,6}\|p?",
    "CSP block": r"(p|p?/)([pc]c\+?)+p?\|p?",
    "feature pyramid": r"p+(up*\+c?){2,}[cu]*\|?",
    "Inception module": r"(?=.*Pp)(p|pc+|Pp){4}\|",
    "reduction module": r"(p?c+){2}P\|",
    "transition": r"pP",
    "gated conv": r"[cd]\*p?\+*",
    "classifier head": r"[pc]?(G[mp]+s?|Pp*m[mp]*s?|Pp+s)|pGs",
    "embeddings": r"e[e+]+",
}
_FEATURES = {
    "recurrent block": "r",
    "upsampling block": "t|u[^u]*[cdp]",
    "coupling layer": r"^\*?/[^|]*[cdpm][^|]*[+*][^|]*\|$",
    "attention block": "a[^a]{0,4}s[^a]{0,4}a",
    "embeddings": "^e",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _KINDS.items()}
_SUM_OF_CONVS = re.compile(r"[pcd+]{2,16}\+")


def known_kind(unit: Unit) -> str:
    """A word does not tell RepVGG's branches from Darknet's bottleneck: both are `pc+`."""
    is_sum = unit.layers > 1 and _SUM_OF_CONVS.fullmatch(unit.word)
    return "parallel convs" if is_sum and _is_one_conv_deep(unit) else _kind_of_word(unit.word)


def _is_one_conv_deep(unit: Unit) -> bool:
    convolved: set[str] = set()
    for node in unit.nodes():
        follows = not convolved.isdisjoint(node.inputs)
        if follows and node.op in ops.CONVS:
            return False
        if follows or node.op in ops.CONVS:
            convolved.update(node.outputs)
    return True


@lru_cache(maxsize=4096)
def _kind_of_word(word: str) -> str:
    """Squeeze-and-excitation is an accessory: a block is of the same kind with it as without."""
    if len(word) > LONGEST_WORD:
        return ""
    readings = word, re.sub(_EXCITATION, "", word), re.sub(rf"{_EXCITATION}\+", "", word)
    return next((name for name, pattern in _PATTERNS.items() if any(map(pattern.fullmatch, readings))), "")


def core_of(unit: Unit) -> Unit:
    """The part that has all its layers, if one has."""
    while not unit.is_stack and unit.layers > 1:
        only = next((part for part in unit.parts if part.layers == unit.layers), None)
        if only is None or (only.word != unit.word and known_kind(unit)):
            break
        unit = only
    return unit


def signature(unit: Unit) -> Hashable:
    """Equal for copies. Their sizes may differ, as may a stage's first shortcut."""
    if not unit.layers:
        return tuple(node.op for node in unit.nodes())
    if unit.layers == 1:
        return unit.word if "t" in unit.word else (unit.word, unit.title)
    return known_kind(unit) or unit.word


def title_of(unit: Unit) -> str:
    """Without the count, for a stack."""
    if unit.is_stack:
        copies = (unit.parts[-1], unit.parts[0])
        return min(map(_as_a_copy, copies), key=len)
    if unit.layers < 2:
        return f"{unit.title} + tensor ops" if unit.layers and unit.size > 25 else unit.title or _without_layers(unit)
    if kind := known_kind(unit):
        is_excited = re.search(_EXCITATION, unit.word) and not kind.startswith("squeeze")
        return f"{kind} + SE" if is_excited else kind
    main = _named_part(unit)
    if main is None:
        return _by_features(unit)
    if not (more := unit.layers - main.layers):
        return _counted(main)
    if unit.resizes and main.layers == len(main.parts) and main.is_stack:  # a pool and a few convs
        return _by_features(unit)
    layered = [part for part in unit.parts if part.layers]
    if len(layered) == 2 and main in layered and len(both := " + ".join(map(_counted, layered))) <= LONGEST_TITLE:
        return both
    if unit.resizes and not main.resizes:
        return f"{'up' if re.search('[ut]', unit.word) else 'down'}sampling + {_counted(main)}"
    return f"{_counted(main)} + {more} layer{'s' * (more > 1)}"


def has_a_name(unit: Unit) -> bool:
    return _named_part(unit) is not None


def _named_part(whole: Unit) -> Unit | None:
    """The stack or the block of a known kind that is all of it, give or take a few layers."""
    unit, least = whole, max(whole.layers - 3, whole.layers // 2 + 1, 2)
    while not (unit.is_stack or known_kind(unit)):
        if not unit.parts or (unit := max(unit.parts, key=lambda part: part.layers)).layers < least:
            return None
    is_chance = unit.layers < whole.layers and len(unit.parts) == 2 < unit.layers and not known_kind(unit.parts[1])
    return None if unit.is_stack and is_chance else unit


def is_nondescript(unit: Unit) -> bool:
    """Whether it has no better name than `stem` or `head`, should it stand at an end of the model."""
    return not has_a_name(unit) and 0 < unit.layers <= 6


def _counted(unit: Unit) -> str:
    return f"{len(unit.parts)} × {title_of(unit)}" if unit.is_stack else title_of(unit)


def _as_a_copy(unit: Unit) -> str:
    """Two counts in one title are hard to read, so only a stack of a known kind keeps its own."""
    if unit.is_stack and known_kind(unit.parts[-1]):
        return f"({_counted(unit)})"
    return _by_features(unit) if unit.is_stack or " × " in title_of(unit) else title_of(unit)


def _by_features(unit: Unit) -> str:
    word = re.sub(_EXCITATION, "", unit.word)
    for title, pattern in _FEATURES.items():
        if re.search(pattern, word[: 20 * LONGEST_WORD]):
            return title
    if unit.resizes:
        return "upsampling block" if "u" in word else "downsampling block"
    if word.endswith(("+", "|")) and len(unit.feeds) == 1:
        return "residual block" if word.endswith("+") else "parallel branches"
    if re.search("[cdp]", word):
        return "conv block" if word == unit.word else "conv block + SE"
    return "MLP" if set(word) == {"m"} else "linear layers" if "m" in word else _without_layers(unit)


def _without_layers(unit: Unit) -> str:
    counts = Counter(node.op for node in unit.nodes())
    if len(counts) == 1 and unit.size == 1:
        return next(unit.nodes()).proto.op_type
    if counts.keys() >= {"ReduceMean", "Sqrt"}:
        return "normalization"
    if counts.keys() <= ops.POINTWISE:
        return "elementwise ops"
    return "reshaping" if counts.keys() <= ops.REGROUPING | {"Pad", "Slice", "Split", "Concat"} else "tensor ops"
