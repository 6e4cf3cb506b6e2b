"""All hand edits, in the order of the menu."""

from .base import HandEdit
from .conversions import MakeStatic, SetOpset
from .insert import Insert
from .interface import AddOutput, CutDown, Freeze, RemoveOutput, SetInputShape
from .nodes import Bypass, Delete, Reconnect, RenameNode, SetAttribute
from .tensors import RenameTensor, ReplaceWeight

_ALL: tuple[type[HandEdit], ...] = (
    SetAttribute,
    RenameNode,
    RenameTensor,
    Bypass,
    Delete,
    Insert,
    Reconnect,
    ReplaceWeight,
    AddOutput,
    RemoveOutput,
    CutDown,
    SetInputShape,
    Freeze,
    MakeStatic,
    SetOpset,
)
HAND_EDITS = {edit.kind: edit for edit in _ALL}
