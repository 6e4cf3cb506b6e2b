"""Prints the lowest version that pyproject.toml allows of each dependency, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"]:
    if floor := re.match(r"([\w-]+)>=([\d.]+)", requirement):
        print(f"{floor[1]}=={floor[2]}")
