"""ONNX to TOSA: torch-mlir lowers the model, and Arm's tosa-tools validate it and run it in the reference model."""

import re
import subprocess
from importlib import import_module, resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from .backend import Compiled, Feed, Options

ir: Any = import_module("torch_mlir.ir")
importer: Any = import_module("torch_mlir.extras.onnx_importer")
passmanager: Any = import_module("torch_mlir.passmanager")
torch_dialect: Any = import_module("torch_mlir.dialects.torch")

PROGRAMS = resources.files("tosa_tools") / "bin"
PIPELINE = "builtin.module(torch-onnx-to-torch-backend-pipeline,torch-backend-to-tosa-backend-pipeline)"
EXTENSIONS = "int16,int4,bf16,fft,controlflow,doubleround,int64"


def compile_and_run(model: bytes, feed: Feed | None, _options: Options) -> Compiled:
    proto = onnx.shape_inference.infer_shapes(model, data_prop=True)
    try:
        lowered = _lowered(proto)
    except Exception as error:  # the importer raises whatever it likes
        return Compiled(refusal=_cause(str(error)))
    with TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("model.mlir").write_text(lowered, "utf-8")
        if refusal := _serialize(folder):
            return Compiled(refusal=refusal)
        return Compiled() if feed is None else _run(folder, proto.graph, feed)


def _lowered(model: onnx.ModelProto) -> str:
    with ir.Context() as context:
        context.enable_multithreading(False)
        torch_dialect.register_dialect(context)
        info = importer.ModelInfo(model)
        module = info.create_module(context=context).operation
        importer.NodeImporter.define_function(info.main_graph, module).import_all()
        passmanager.PassManager.parse(PIPELINE).run(module)
        # The two packages are built on different MLIRs, which share only the generic form.
        return module.get_asm(print_generic_op_form=True)


def _serialize(folder: Path) -> str:
    target = f"profiles=pro_int,pro_fp extensions={EXTENSIONS} level=8k specification_version=1.1.draft"
    return _call(
        folder,
        *("tosa-opt", "model.mlir", "--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false"),
        *(f"--tosa-attach-target={target}", "--tosa-validate=strict-op-spec-alignment"),
        *("--tosa-serialize=tosa-flatbuffer-filename=model.tosa", "--emit-bytecode", "-o", "validated.mlirbc"),
    )


def _run(folder: Path, graph: onnx.GraphProto, feed: Feed) -> Compiled:
    inputs = [f"TosaInput_{index}" for index in range(len(graph.input))]
    outputs = [f"TosaOutput_{index}" for index in range(len(graph.output))]
    for name, entry in zip(inputs, graph.input, strict=True):
        np.save(folder / f"{name}.npy", feed[entry.name])
    arguments = ["--tosa_file=model.tosa", "--flatbuffer_dir=.", "--output_dir=.", "--tosa_level=EIGHTK"]
    for kind, names in (("ifm", inputs), ("ofm", outputs)):
        arguments += [f"--{kind}_name={','.join(names)}", f"--{kind}_file={','.join(f'{n}.npy' for n in names)}"]
    if failure := _call(folder, "tosa_reference_model", *arguments):
        # The specification calls a graph illegal with ERROR_IF, and its result unpredictable with REQUIRE. Anything
        # else is the reference model's lack.
        if broken := re.match(r"REQUIRE\(\) fails.*?\) (Op\w+: .*)", failure):
            return Compiled(refusal=f"its result is unpredictable on this input ({broken[1]})")
        return Compiled(refusal=failure) if re.search("ERROR_IF|REQUIRE", failure) else Compiled(not_run=failure)
    return Compiled(outputs=[np.load(folder / f"{name}.npy") for name in outputs])


def _call(folder: Path, program: str, *arguments: str) -> str:
    """What went wrong, or nothing. With no PATH, the reference model cannot start a debugger when it fails."""
    command = [str(PROGRAMS / program), *arguments]
    done = subprocess.run(command, cwd=folder, env={"PATH": ""}, capture_output=True, text=True, errors="replace")
    return (_cause(done.stderr + done.stdout) or f"{program} crashed") if done.returncode else ""


def _cause(message: str) -> str:
    """The first error, without its place in a file that is gone, and without the op printed in full."""
    if found := re.search(r'error: (?:"[^"]*": )?(.*)', message):
        return re.sub(r" that was explicitly marked illegal.*|: %\d.*", "", found[1])
    lines = re.sub(r"\S+\.(cc|cpp|h):\d+|\x1b\[[\d;]*m", "", message).strip().splitlines()
    return " ".join(" ".join(lines[:2]).split())  # the reference model complains of every cell
