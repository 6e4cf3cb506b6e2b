"""What ops and functions are called, and what onnx says of each op. Every answer is kept."""

from functools import cache

import onnx


def plain_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


@cache
def domain_and_op(domain: str, op_type: str) -> tuple[str, str]:
    domain = plain_domain(domain)
    return domain, f"{domain}:{op_type}" if domain else op_type


def function_name(domain: str, name: str, overload: str = "") -> str:
    return f"{domain}:{name}:{overload}"


@cache
def find_schema(op_type: str, domain: str, opset: int) -> onnx.defs.OpSchema | None:
    return onnx.defs.get_schema(op_type, opset, domain) if onnx.defs.has(op_type, opset, domain) else None


@cache
def may_hold_graphs(op_type: str, domain: str) -> bool:
    schema = None if plain_domain(domain) else find_schema(op_type, "", onnx.defs.onnx_opset_version())
    kinds = onnx.defs.OpSchema.AttrType
    return schema is None or any(each.type in (kinds.GRAPH, kinds.GRAPHS) for each in schema.attributes.values())


@cache
def input_positions(op_type: str, domain: str, opset: int) -> dict[str, int]:
    schema = find_schema(op_type, domain, opset)
    return {formal.name: position for position, formal in enumerate(schema.inputs)} if schema else {}
