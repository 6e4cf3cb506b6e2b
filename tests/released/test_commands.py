import json
from pathlib import Path

import pytest

RECORDED = json.loads((Path(__file__).with_name("files") / "commands.json").read_text("utf-8"))
FOR_PEOPLE = {"summary", "reason", "detail", "limit", "found"}
PASSED = ("identical", "within tolerance")


def keeps(now, then, key=""):
    """New keys may come, wording may change, and rounding differs between processors."""
    if isinstance(then, dict):
        return all(name in now and keeps(now[name], value, name) for name, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(keeps, now, then))
    if key in FOR_PEOPLE:
        return type(now) is type(then)
    return now in PASSED if then in PASSED else now == then


@pytest.mark.parametrize("line", RECORDED)
def test_json_and_exit_code(line, graphedit):
    code, printed, _ = graphedit(line)
    then = RECORDED[line]
    assert (code, Path("out.onnx").exists()) == (then["code"], then["writes"])
    now = json.loads(printed)
    if line.startswith("fix") and "--shape" in line:  # corrected: it left out that the written file is still dynamic
        now["remaining"] = [each for each in now["remaining"] if each["measure"] != "static"]
    if line.startswith(("passes", "diff")) and then["prints"]:  # passes are added, and a diff may pair nodes otherwise
        assert [old for old in then["prints"] if not any(keeps(new, old) for new in now)] == []
    else:
        assert keeps(now, then["prints"]), printed


@pytest.mark.parametrize(
    ("line", "code", "word"),
    [
        ("--version", 0, "graphedit"),
        ("--help", 0, "explain"),
        ("plain.onnx", 0, "strided"),
        ("show plain.onnx --shape x=7,4,9,9", 0, "7×4×3×3"),
        ("passes", 0, "fuse-pad"),
        ("matches plain.onnx", 0, "grouped"),
        ("explain plain.onnx -p fuse-pad --at strided --force --shape x=1,4,9,9", 0, "forced"),
        ("explain scaled.onnx -p scale-into-conv --at gained --plugin plugin.py", 0, "gain is an input"),
        ("verify plain.onnx plain.onnx --shape x=2,4,9,9", 0, "identical"),
        ("verify function.opset11.onnx function.opset18.onnx", 1, "differ"),
        ("diff edited.onnx edited.result.onnx --graph", 1, "entry"),
        ("lint plain.onnx --target npu.toml", 1, "NPU manual 2.1, table 7"),
        *((f"lint function.opset18.onnx --target {name}", 1, name) for name in ("tosa", "tensorrt-dla", "ti-tidl")),
    ],
)
def test_text_and_exit_code(line, code, word, graphedit):
    ended, printed, _ = graphedit(line)
    assert ended == code
    assert word in printed


@pytest.mark.parametrize(("name", "mark"), [("out.md", "# "), ("out.svg", "<svg"), ("out.html", "<html")])
def test_handouts(name, mark, graphedit):
    assert graphedit(f"explain plain.onnx -p fuse-pad --at strided -o {name}")[0] == 0
    assert mark in Path(name).read_text("utf-8")


def test_lessons_and_scenes_keep_their_names(graphedit):
    code, printed, _ = graphedit("learn --list")
    shared = ["transposed-conv", "fuse-pad", "flatten-atrous", "split-grouped", "depthwise-to-mul", "infer-layout"]
    assert code == 0
    assert {"conv-arithmetic", *shared} <= set(printed.split())
    assert [name for name in ("conv", *shared) if f"--playground {name} " not in printed] == []


@pytest.mark.parametrize(
    "line",
    [
        "show missing.onnx",
        "show lesson.md",
        "apply plain.onnx -p fuse-pad",
        "apply plain.onnx -p fuse-pad -o missing/out.onnx --no-verify",
        "matches plain.onnx -p no-such-pass",
        "lint plain.onnx --target no-such-target",
        "show plain.onnx --no-such-flag",
    ],
)
def test_bad_usage_is_2_and_goes_to_stderr(line, graphedit):
    code, printed, errors = graphedit(line)
    assert (code, printed) == (2, "")
    assert errors.strip()
