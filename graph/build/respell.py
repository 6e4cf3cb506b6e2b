"""One node, written for another opset.

Most ops only gain types, or trade an attribute for an input, and their schemas say which. Those whose meaning changed
go to onnx's version converter, apart from the cases that it lacks or gets wrong.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnx.version_converter
from onnx import helper, numpy_helper

from ..analysis.facts import Facts, stored
from ..analysis.sizes import Array, Source, numpy_type
from ..errors import Undecided
from ..ir import ops
from ..ir.model import Fresh
from ..ir.parts import Node
from ..ir.schemas import find_schema
from .emit import TO_THE_END
from .splice import alone, constant_node, in_place_of

Protos = list[onnx.NodeProto]

NEW_MEANING = {
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax"), (13,)),
    "Resize": (11, 13),
    "Scan": (9,),
    "RoiAlign": (16,),
    "GridSample": (20,),
    "DFT": (20,),
    "GroupNormalization": (21,),
}
"""The opsets from which the same spelling means something else."""

_NEW_VALUES = {("Pad", "wrap"): 19, ("Resize", "half_pixel_symmetric"): 19} | {
    (op, how): 18 for op in ("ScatterND", "ScatterElements") for how in ("max", "min")
}
"""The first opset that allows a value of an attribute, which no schema says."""

_ALWAYS_FROM_THE_BACK = ("OneHot", "TopK", "LpNormalization")
"""The other ops take a negative axis only from opset 11."""

_OTHER_NAME = {"value": "constant_value", "constant_value": "value", "k": "K", "K": "k"}
"""Of Pad's and TopK's settings, as an attribute and as an input."""


class Respelling:
    """Its `nodes` compute at the opset `version` what the node does at its own. It raises `Undecided` if none can."""

    def __init__(self, facts: Facts, node: Node, version: int, fresh: Fresh) -> None:
        self._facts, self._node, self._version, self._fresh = facts, node, version, fresh
        self._operands = facts.operands(node).facts
        self._proto = copy.deepcopy(node.proto)
        self._before: Protos = []
        self._after: Protos = []

    def nodes(self) -> Protos:
        node, version = self._node, self._version
        for attribute in node.proto.attribute:
            if version < _NEW_VALUES.get((node.op, value := attribute.s.decode(errors="replace")), 0):
                raise Undecided(f"that opset has no {attribute.name} {value}")
        special = _SPECIAL.get(node.op)
        if not (special and special(self)) and any(map(self._crosses, NEW_MEANING.get(node.op, ()))):
            return self._by_onnx()
        try:
            self._follow_schemas()
        except Undecided:
            if version < node.scope.opset():
                raise
            return self._by_onnx()  # it knows what took the place of an op that was dropped
        if self._falls_below(11) and node.op not in _ALWAYS_FROM_THE_BACK:
            self._count_axes_from_the_front()
        return [*self._before, self._proto, *self._after]

    def _crosses(self, opset: int) -> bool:
        return (self._node.scope.opset() < opset) != (self._version < opset)

    def _falls_below(self, opset: int) -> bool:
        return self._version < opset <= self._node.scope.opset()

    def _follow_schemas(self) -> None:
        node, proto = self._node, self._proto
        old, new = node.schema, find_schema(node.op, "", self._version)
        if old is None or new is None or new.deprecated:
            raise Undecided("that opset has no such op")
        is_variadic = new.max_input > len(new.inputs)
        for position in range(len(new.inputs), 0 if is_variadic else len(proto.input)):
            if proto.input[position]:
                self._as_attribute(old.inputs[position].name, position, new)
        del proto.input[new.max_input :]
        for attribute in [each for each in proto.attribute if each.name not in new.attributes]:
            value = node.attribute(attribute.name)
            names = (attribute.name, _OTHER_NAME.get(attribute.name))
            if found := [position for position, formal in enumerate(new.inputs) if formal.name in names]:
                is_data = new.inputs[found[0]].type_str == new.inputs[0].type_str
                self._set_input(found[0], self._as_tensor(value, is_data))
            elif not _is_default(attribute, old):
                raise Undecided(f"that opset has no {attribute.name}")
            self._drop(attribute.name)
        if len(proto.output) > new.max_output:
            raise Undecided("it has fewer outputs in that opset")
        if missing := {name for name, each in new.attributes.items() if each.required} - set(self._attributes):
            raise Undecided(f"that opset wants its {min(missing)}")

    def _count_axes_from_the_front(self) -> None:
        def from_the_front(axes: list[int]) -> list[int]:
            if min(axes, default=0) >= 0:
                return axes
            if (rank := self._operands[0].rank) is None:
                raise Undecided("that opset has no negative axes, and the rank of its input is not known")
            rank += len(axes) if self._node.op == "Unsqueeze" else 0
            return [axis + rank if axis < 0 else axis for axis in axes]

        for attribute in self._proto.attribute:
            if attribute.name == "axis" and attribute.i < 0:
                (attribute.i,) = from_the_front([attribute.i])
            elif attribute.name == "axes":
                axes = from_the_front(attribute.ints[:])
                # The first Squeeze and Unsqueeze are only inferred rightly with their axes in order.
                attribute.ints[:] = axes if self._node.op == "Slice" else sorted(axes)
        if self._node.op == "Slice" and self._proto.input[3:4] not in ([], [""]):
            given = self._operands[3]
            if given.constant is not None and (given.constant < 0).any():
                self._set_input(3, np.array(from_the_front(given.constant.tolist()), numpy_type(given.dtype)))

    def _as_attribute(self, name: str, position: int, schema: onnx.defs.OpSchema) -> None:
        if (wanted := schema.attributes.get(name) or schema.attributes.get(_OTHER_NAME.get(name, ""))) is None:
            raise Undecided(f"that opset has no input {name}")
        if (fact := self._operands[position]).source != Source.CONSTANT:
            raise Undecided(f"that opset wants {name} as an attribute, and it is only known at run time")
        cells = self._facts.constant(self._node.scope.find(self._node.inputs[position])).ravel().tolist()
        kinds = onnx.defs.OpSchema.AttrType
        if wanted.type == kinds.FLOAT:
            self._set(wanted.name, float(cells[0]))
        elif fact.count:
            self._set(wanted.name, cells[0] if wanted.type == kinds.INT else cells)

    def _as_tensor(self, value: object, is_data: bool) -> Array:
        if isinstance(value, int):
            return np.array([value], np.int64)
        if (array := np.array(value)).dtype.kind != "f":
            return array.astype(np.int64)
        if is_data and not self._operands[0].dtype:
            raise Undecided("the type of its input is not known")
        with np.errstate(over="ignore"):
            return array.astype(numpy_type(self._operands[0].dtype) if is_data else np.float32)

    def _by_onnx(self) -> Protos:
        node = self._node
        if node.bodies or node.has_caller_attributes:
            raise Undecided("it means something else in that opset")
        try:
            converted = onnx.version_converter.convert_version(alone(self._facts, node), self._version)
        except (RuntimeError, ValueError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError):
            raise Undecided("onnx has no conversion for it") from None
        return in_place_of(node, converted.graph, self._fresh, node.inputs)

    @property
    def _attributes(self) -> list[str]:
        return [attribute.name for attribute in self._proto.attribute]

    def _drop(self, name: str) -> None:
        if name in self._attributes:
            del self._proto.attribute[self._attributes.index(name)]

    def _set(self, name: str, value: object) -> None:
        self._drop(name)
        self._proto.attribute.append(helper.make_attribute(name, value))

    def _constant(self, value: Array) -> str:
        name = self._fresh(f"{self._node.label}/constant")
        self._before.append(constant_node(name, numpy_helper.from_array(value)))
        return name

    def _set_input(self, position: int, value: Array) -> None:
        self._proto.input.extend([""] * (position + 1 - len(self._proto.input)))
        self._proto.input[position] = self._constant(value)

    def _followed_by(self, op: str, *inputs: str, **attributes: Any) -> None:
        result, self._proto.output[0] = self._proto.output[0], self._fresh(f"{self._node.label}/{self._node.op}")
        self._after.append(helper.make_node(op, [self._proto.output[0], *inputs], [result], None, None, **attributes))

    # What single ops need. One that returns True has dealt with the op's change of meaning.

    def constant(self) -> None:
        if self._falls_below(12) and "value" not in self._attributes:
            del self._proto.attribute[:]
            self._set("value", stored(self._node))

    def softmax(self) -> bool:
        """Before opset 13 it runs over the axis and all behind it."""
        if not self._falls_below(13):
            return False
        if (axis := self._node.attribute("axis", -1)) != -1 or self._version < 11:
            if not (rank := self._operands[0].rank):
                raise Undecided("the rank of its input is not known")
            swap = list(range(rank))
            swap[axis], swap[-1], axis = swap[-1], swap[axis], rank - 1
            if swap != sorted(swap):
                self._proto.input[0] = swapped = self._fresh(f"{self._node.label}/Transpose")
                self._before.append(helper.make_node("Transpose", self._node.inputs, [swapped], perm=swap))
                self._followed_by("Transpose", perm=swap)
        self._set("axis", axis)
        return True

    def resize(self) -> bool:
        if self._node.scope.opset() < 11 <= self._version and self._node.attribute("mode", "nearest") == "nearest":
            return self._old_nearest()
        if not self._falls_below(13) or self._version < 11:
            return False
        for position in (1, 2):  # roi and scales cannot be left out yet, but may be empty
            if not self._node.input(position):
                self._set_input(position, np.zeros(0, np.float32))
        return True

    def _old_nearest(self) -> bool:
        """Opset 10 rounds up on an axis that shrinks and down on one that grows. A later Resize does only one."""
        if self._node.has_caller_attributes:
            return False
        data, scales = self._node.inputs
        known = self._operands[1].constant
        rounding = "floor" if known is not None and known.min() >= 1 else "ceil"
        roi, corners = self._constant(np.zeros(0, np.float32)), {"coordinate_transformation_mode": "asymmetric"}
        if known is None or known.min() < 1 < known.max():
            shrinking, growing = (self._against_one(op, scales, known) for op in ("Min", "Max"))
            self._followed_by("Resize", roi, growing, nearest_mode="floor", **corners)
            scales = shrinking
        self._proto.input[:] = [data, roi, scales]
        for name, value in {**corners, "nearest_mode": rounding}.items():
            self._set(name, value)
        return True

    def _against_one(self, op: str, scales: str, known: Array | None) -> str:
        if known is not None:
            return self._constant(np.minimum(known, 1) if op == "Min" else np.maximum(known, 1))
        one, result = self._constant(np.ones(1, np.float32)), self._fresh(f"{self._node.label}/{op}")
        self._before.append(helper.make_node(op, [scales, one], [result]))
        return result

    def dropout(self) -> None:
        """Its mask became a bool in opset 10, and has no agreed value outside training before opset 12."""
        node = self._node
        if (self._crosses(10) or self._crosses(12)) and (masks := [*filter(None, node.outputs[1:])]):
            if not node.scope.readers.get(masks[0]) and not node.scope.is_output(masks[0]):
                del self._proto.output[1:]
            elif self._crosses(10):
                raise Undecided("its mask is read, and has another type in that opset")
        training = self._operands[2] if node.input(2) else None
        if self._falls_below(12) and (training is None or (training.value is not None and not training.value.any())):
            del self._proto.input[1:]  # outside training, the ratio and the seed mean nothing
            self._drop("seed")

    def mod(self) -> None:
        is_float = bool(dtype := self._operands[0].dtype) and numpy_type(dtype).kind not in "iu"
        if self._falls_below(28) and is_float and not self._node.attribute("fmod"):
            raise Undecided("that opset has no remainder of floats with the divisor's sign")

    def reduction(self) -> None:
        """`noop_with_empty_axes` matters only without axes."""
        if self._version < self._node.scope.opset() and self._node.input(1) and self._operands[1].count:
            self._drop("noop_with_empty_axes")

    def quantizer(self) -> None:
        """Before opset 13 there is one scale, and with one the axis means nothing."""
        if self._falls_below(13):
            if self._operands[1].count not in (1, None):
                raise Undecided("that opset has no scale for each channel")
            if self._operands[1].count:
                self._drop("axis")

    def split(self) -> None:
        node, parts = self._node, len(self._node.outputs)
        if self._falls_below(18) and not node.input(1):
            self._drop("num_outputs")
            shape = self._operands[0].shape
            if not shape or not isinstance(size := shape[int(node.attribute("axis", 0))], int):
                raise Undecided("its last part may be shorter, and the size is only known at run time")
            if size % parts:
                each = -(-size // parts)
                sizes = [each] * (parts - 1) + [size - each * (parts - 1)]
                self._set_input(1, np.array(sizes, np.int64)) if self._version >= 13 else self._set("split", sizes)
        elif self._crosses(18) and not node.input(1) and not node.attribute("split"):
            self._set("num_outputs", parts)

    def reshape(self) -> None:
        """`allowzero` matters only to a shape with a 0 in it."""
        target = self._operands[1].value if self._falls_below(14) else None
        if target is not None and 0 not in target.tolist():
            self._drop("allowzero")

    def shape(self) -> None:
        start, end = self._node.attribute("start", 0), self._node.attribute("end", TO_THE_END)
        if self._falls_below(15) and self._version >= 10 and (start, end) != (0, TO_THE_END):
            del self._proto.attribute[:]
            self._followed_by("Slice", *(self._constant(np.array([bound], np.int64)) for bound in (start, end)))

    def group_normalization(self) -> None:
        if self._crosses(21):
            raise Undecided("its scale and bias are for each group before opset 21, and then for each channel")


_SPECIAL: dict[str, Callable[[Respelling], bool | None]] = {
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax"), Respelling.softmax),
    **dict.fromkeys(ops.REDUCTIONS, Respelling.reduction),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), Respelling.quantizer),
    "Constant": Respelling.constant,
    "Dropout": Respelling.dropout,
    "Mod": Respelling.mod,
    "Resize": Respelling.resize,
    "Split": Respelling.split,
    "Reshape": Respelling.reshape,
    "Shape": Respelling.shape,
    "GroupNormalization": Respelling.group_normalization,
}


def _is_default(attribute: onnx.AttributeProto, schema: onnx.defs.OpSchema) -> bool:
    value = helper.get_attribute_value(attribute)
    if attribute.name == "dilations":  # a schema cannot state a default for each axis
        return set(value) <= {1}
    if (known := schema.attributes.get(attribute.name)) is None:
        return False
    return bool(known.default_value.type) and value == helper.get_attribute_value(known.default_value)
