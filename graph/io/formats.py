"""Between a file's bytes and a protobuf. The ending chooses the format, as it does in onnx."""

import re
import warnings
from pathlib import Path
from typing import Any, cast

import onnx
from google.protobuf.message import DecodeError, Message
from onnx.serialization import registry

from ..errors import UserError
from .external import is_external

BINARY = "protobuf"

_OTHER_FILES = (
    (0, b"version https://git-lfs", "is a Git LFS pointer, not the model itself; fetch it with `git lfs pull`"),
    (4, b"TFL3", "is a TensorFlow Lite model; convert it with `python -m tf2onnx.convert --tflite`"),
    (4, b"ORTM", "is in onnxruntime's own format; open the .onnx file that it was made from"),
    (0, b"PK\x03\x04", "is a zip archive, as PyTorch and Keras files are; export the model to ONNX"),
    (0, b"\x80\x02", "is a pickle, as older PyTorch files are; export the model with torch.onnx.export"),
    (0, b"\x89HDF", "is an HDF5 file, as older Keras models are; convert it with tf2onnx"),
)


def format_of(path: Path) -> str:
    return registry.get_format_from_file_extension(path.suffix.lower()) or BINARY


def parse(data: bytes, path: Path) -> onnx.ModelProto:
    if not data:
        raise UserError(f"{path} is empty; export or download the model again.")
    for offset, magic, cause in _OTHER_FILES:
        if data.startswith(magic, offset):
            raise UserError(f"{path} {cause}.")
    try:
        proto = onnx.load_model_from_string(data) if format_of(path) == BINARY else _from_text(data, path)
    except DecodeError as error:
        if "depth" in str(error).lower():
            raise UserError(f"{path} nests its graphs deeper than protobuf reads, about 30; flatten them.") from None
        proto = onnx.ModelProto()
    # Many byte strings parse as some protobuf, and so does a model that was cut between two fields.
    if not proto.HasField("graph") or not proto.opset_import:
        raise UserError(f"{path} is not an ONNX model, or it was cut short; export or download it again.")
    return proto


def as_text(proto: onnx.ModelProto, path: Path) -> bytes:
    """The text formats drop what they have no words for, so the text is read back before it counts."""
    try:
        text = registry.get(format_of(path)).serialize_proto(proto)
        known = onnx.ModelProto.FromString(binary := proto.SerializeToString())
        known.DiscardUnknownFields()
        whole = known.ByteSize() == len(binary) and _meaning(_from_text(text, path)) == _meaning(proto)
    except (UserError, ValueError, TypeError):
        text, whole = b"", False
    if not whole:
        raise UserError(f"Cannot save to {path}: that text format would lose part of this model; save it as .onnx.")
    return text


def _from_text(data: bytes, path: Path) -> onnx.ModelProto:
    try:
        with warnings.catch_warnings(action="ignore"):  # that the format is experimental
            proto = onnx.load_model_from_string(data.decode("utf-8-sig").encode(), format_of(path))
    except Exception as error:  # each parser has errors of its own
        said = [each.decode(errors="replace") for each in error.args[:1] if isinstance(each, bytes)] or [str(error)]
        cause = " ".join(re.sub(r"Error context:.*", "", said[0]).split())[:200].rstrip(".")
        raise UserError(
            f"{path} is not a model in the format {format_of(path)}, as its ending says: {cause}."
        ) from None
    # So that the limit on nesting is the same in every format.
    return onnx.ModelProto.FromString(proto.SerializeToString())


def _meaning(value: Any) -> Any:
    """Equal for two spellings of one message: a default may be left out, and a tensor's cells may be in any field."""
    if isinstance(value, onnx.TensorProto) and not is_external(value) and value.data_type != value.STRING:
        cells = onnx.numpy_helper.to_array(value)
        return value.name, value.doc_string, _meaning(value.metadata_props), cells.dtype, cells.shape, cells.tobytes()
    if isinstance(value, Message):
        fields = ((field, _meaning(item)) for field, item in cast(list[tuple[Any, Any]], value.ListFields()))
        return {field.name: item for field, item in fields if item not in ("", b"", 0) or field.containing_oneof}
    if isinstance(value, float):
        return repr(value)
    return value if isinstance(value, str | bytes | int) else [*map(_meaning, value)]
