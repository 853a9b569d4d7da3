"""`python -m benchmarks [NAME...]` measures, and rewrites those sections of docs/benchmarks.md."""

import importlib
import pkgutil
import platform
import re
import sys
from pathlib import Path

import benchmarks
import fermsense  # noqa: F401  (limits BLAS to one thread before NumPy loads)

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
PREFIX = "bench_"
INTRODUCTION = """# Benchmarks

`python -m benchmarks` reruns everything and rewrites this page; `python -m benchmarks NAME` reruns one
section. Each baseline runs beside the product, and the ratio is ours over the baseline's. Times are from one
core of an {machine} computer with Python {python}, not from a Raspberry Pi, so read them as ratios.
"""


def number(value):
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def row(figure):
    ratio = figure.ours / figure.baseline if figure.baseline else None
    baseline = f"{number(figure.baseline)} ({figure.baseline_name})" if figure.baseline is not None else ""
    verdict = "" if figure.met is None else ": met" if figure.met else ": **missed**"
    ours = f"{number(figure.ours)} {figure.unit}".strip()
    return f"| {figure.what} | {ours} | {baseline} | {number(ratio)} | {figure.target}{verdict} |"


def section(name):
    """A module's docstring is its section's title and method."""
    module = importlib.import_module(f"benchmarks.{PREFIX}{name}")
    title, _, method = module.__doc__.strip().partition("\n")
    lines = [f"## {title.rstrip('.')} (`{name}`)", "", method.strip(), ""]
    lines += ["| Figure | Ours | Baseline | Ratio | Target |", "|---|---|---|---|---|"]
    for figure in module.measure():
        lines.append(row(figure))
        print(lines[-1], flush=True)
    return "\n".join(lines) + "\n"


def main(wanted):
    modules = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    names = [module.removeprefix(PREFIX) for module in modules if module.startswith(PREFIX)]
    if unknown := set(wanted) - set(names):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(names)}.")
    for name in wanted or names:
        measured = section(name)
        parts = re.split(r"\n(?=## )", PAGE.read_text() if PAGE.exists() else "")[1:]
        sections = {re.search(r"\(`(\w+)`\)", part)[1]: part for part in parts} | {name: measured}
        introduction = INTRODUCTION.format(machine=platform.machine(), python=platform.python_version())
        PAGE.write_text("\n".join([introduction, *(sections[each] for each in names if each in sections)]))


main(sys.argv[1:])
