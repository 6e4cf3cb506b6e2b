"""A whole model, written for another opset: node by node, so that names, weights and bodies stay as they are."""

from dataclasses import replace
from typing import Any, cast

import onnx
from onnx import helper

from ..analysis.facts import Facts
from ..errors import Undecided, UserError
from ..ir.assemble import assemble
from ..ir.convs import PADDED_CONVS
from ..ir.edit import Edit
from ..ir.model import Model, function_entry, function_parts, with_bodies
from ..ir.padded_conv import call_at_opset, function_at_opset
from ..ir.parts import Entry, Node, Part, Scope
from ..ir.schemas import find_schema
from .definitions import definition
from .respell import Protos, Respelling
from .splice import in_place_of, parts_after

OLDEST = 7
"""onnxruntime runs no older opset, so nothing could check the result."""
NEWEST = onnx.defs.onnx_opset_version()


class Unconvertible(UserError):
    """A node has no equal in the other opset."""

    def __init__(self, node: Node, version: int, cause: str) -> None:
        super().__init__(f"The {node.proto.op_type} {node.label} cannot be written at opset {version}: {cause}.")
        self.cause = cause


class OpsetChange:
    """`edit` swaps every node, even one that is spelled the same: all that is known of a node is for its opset."""

    def __init__(self, facts: Facts, version: int) -> None:
        self._facts, self._version = facts, version
        self._fresh = facts.model.fresh_names()
        self._functions: dict[Scope, dict[Node, Protos] | None] = {}
        self.spellings = self._spellings(facts.model.main)
        """What takes the place of each node."""

    def edit(self) -> Edit:
        main = self._facts.model.main
        spellings, removed, added = dict(self.spellings), list[Part](), list[Part]()
        tops = [main]
        for entry in main.entries("functions"):
            assert entry.body
            if is_ours := entry.name.rpartition(":")[0] in PADDED_CONVS:
                added.append(function_entry(main, entry.order, function_at_opset(entry.body, self._version)))
            if not is_ours and (inside := self._function(entry.body)) is not None:
                spellings |= inside
                tops.append(entry.body)
            else:
                removed += function_parts(entry)
        for entry in (entry for top in tops for entry in top.named("opset_import", "")):
            removed.append(entry)
            added.append(replace(entry, proto=helper.make_opsetid(entry.proto.domain, self._version)))
        for node, protos in spellings.items():
            added += [node.successor(protos[0])] if node.bodies else parts_after(node, protos)
        inlined = [part.body for part in removed if isinstance(part, Entry) and part.body]
        return Edit((*removed, *reversed(spellings)), (*added, *missing_imports(main, inlined)))

    def _spellings(self, scope: Scope) -> dict[Node, Protos]:
        nodes = (part for part in with_bodies(scope.in_file_order()) if isinstance(part, Node))
        return {node: self._spelling(node) for node in nodes}

    def _function(self, body: Scope) -> dict[Node, Protos] | None:
        """None if it has to be inlined, as when an op now takes as an input what each caller gives as an attribute."""
        if body not in self._functions:
            try:
                self._functions[body] = self._spellings(body)
            except Unconvertible:
                self._functions[body] = None
        return self._functions[body]

    def _spelling(self, node: Node) -> Protos:
        function = self._facts.model.callee(node)
        try:
            if function and node.op in PADDED_CONVS:
                return [call_at_opset(node, self._version)]
            if function and self._function(function) is None:
                return self._by_definition(node)
            if not changes_with(node, self._version):
                return [node.proto]
            try:
                return Respelling(self._facts, node, self._version, self._fresh).nodes()
            except Undecided:
                schema = cast(Any, node.schema)  # onnx's stubs lack these two
                if not (schema and (schema.has_function or schema.has_context_dependent_function)):
                    raise
            return self._by_definition(node)
        except Undecided as unknown:
            raise Unconvertible(node, self._version, str(unknown)) from None

    def _by_definition(self, node: Node) -> Protos:
        if node.has_caller_attributes:
            raise Undecided("each caller of the function sets its attributes")
        body = Model(definition(self._facts, node, self._facts.model.fresh_names()), self._facts.model.folder)
        try:
            body.apply(OpsetChange(Facts(body), self._version).edit())
        except Unconvertible as inner:
            raise Undecided(f"for an op that it is made of, {inner.cause}") from None
        return in_place_of(node, assemble(body).graph, self._fresh, node.inputs)


def changes_with(node: Node, version: int) -> bool:
    """Whether ONNX defines the node's op otherwise at that opset."""
    old, new = node.schema, find_schema(node.proto.op_type, node.domain, version)
    return not node.domain and old is not None and (new is None or new.since_version != old.since_version)


def missing_imports(scope: Scope, functions: list[Scope]) -> list[Entry]:
    """The domains that a graph has to import once those functions are inlined in it."""
    imports = {entry.name: entry for function in functions for entry in function.entries("opset_import")}
    place = len(scope.entries("opset_import"))
    return [
        Entry(scope, "opset_import", (place, 0), name, e.proto) for name, e in imports.items() if not scope.opset(name)
    ]
