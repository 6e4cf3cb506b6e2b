"""Qualcomm's HTP, through onnxruntime's QNN provider. Without the device, it runs the graph in emulation."""

import re
from functools import cache
from importlib import import_module
from typing import Any

from .backend import Compiled, Feed, Options

onnxruntime: Any = import_module("onnxruntime")
qnn: Any = import_module("onnxruntime_qnn")

onnxruntime.register_execution_provider_library(qnn.EP_NAME, qnn.get_library_path())


def compile_and_run(model: bytes, feed: Feed | None, options: Options) -> Compiled:
    # onnxruntime's own rewrites stay on, as they are where the model is deployed.
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    provider = {key: str(value) for key, value in options.items()}
    provider |= {"backend_path": qnn.get_qnn_htp_path(), "offload_graph_io_quantization": "0"}
    settings.add_provider_for_devices(_devices(), provider)
    try:
        session = onnxruntime.InferenceSession(model, settings, enable_fallback=False)
        elsewhere = [part for part in session.get_provider_graph_assignment_info() if part.ep_name != qnn.EP_NAME]
        on_cpu = tuple(node.name for part in elsewhere for node in part.get_nodes())
        return Compiled(on_cpu=on_cpu, outputs=None if feed is None else session.run(None, dict(feed)))
    except Exception as error:  # onnxruntime's errors share no other base
        return Compiled(refusal=_cause(str(error)))


@cache
def _devices() -> list[Any]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == qnn.EP_NAME]


def _cause(message: str) -> str:
    if "but was not selected by that EP" in message:
        return "the provider claims it, and the HTP's validation then rejects it"
    return re.sub(r"^.*Status Message: |^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ ", "", message.strip())
