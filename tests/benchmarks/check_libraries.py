"""`thalweg plugins check` over every method of every installed library.

    python tests/benchmarks/check_libraries.py [--seconds 10] [niapy pygmo:method=gwo ...]

Each method is checked in a process and a folder of its own, which also shows whether it prints,
writes files or leaves threads running. With `--seconds`, a method is cut off after that much CPU
time; the checks come in the order below, so it is the measures of quality that a slow one lacks.
"""

import argparse
import contextlib
import gc
import importlib
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from pathlib import Path

import harness

import thalweg
from thalweg.plugins import registry
from thalweg.plugins.hooks import Library
from thalweg.testing import CHECKS, run_checks

GUARANTEES = ["global-state", "repeatable", "tiny-budgets", "picklable", "bounds", "replay"]
ORDER = [*GUARANTEES, *(name for name in CHECKS if name not in GUARANTEES)]
PATIENCE = 120  # Seconds on the clock between evaluations: a busy machine is not a hang.


# What methods import on first use. Done once before the fork, it is not charged to each.
LATE_IMPORTS = ["cloudpickle", "cma", "cmaes", "scipy.stats", "thalweg.checksum.fingerprint"]


def examine(spec, folder, only, seconds):
    """Run in the child. Findings are written one by one, since it may be cut off."""
    os.chdir(folder / "cwd")
    with (folder / "printed").open("w") as printed, (folder / "findings").open("w", 1) as findings:
        gc.freeze()  # Or the first collection would copy the parent's whole heap.
        for descriptor in (1, 2):
            os.dup2(printed.fileno(), descriptor)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        for finding in run_checks(spec, only=only, patience=PATIENCE):
            row = [finding.check, finding.status, finding.detail, finding.figure]
            print(json.dumps(row), file=findings)
            if left := [each for each in threading.enumerate()[1:] if not each.daemon]:
                print(json.dumps(["threads", "failed", str(left), None]), file=findings)
            sys.stdout.flush()
    os._exit(0)


def check(spec, only, seconds):
    """Return a method's findings by check: its status, detail and figure."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cwd").mkdir()
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=examine, args=(spec, folder, only, seconds))
        child.start()
        child.join()
        rows = map(json.loads, (folder / "findings").read_text().splitlines())
        findings = {check: rest for check, *rest in rows}
        traces = {
            "printing": (folder / "printed").read_text(errors="replace")[:200],
            "files": " ".join(file.name for file in (folder / "cwd").iterdir()),
            "crash": child.exitcode not in (0, -signal.SIGPROF) and f"exit {child.exitcode}",
        }
    return findings | {kind: ["failed", trace, None] for kind, trace in traces.items() if trace}


def summarise(name, methods, results):
    def passing(*checks):
        return sum(all(f.get(c, [""])[0] == "passed" for c in checks) for f in results.values())

    measured = sum("centre-bias" in findings for findings in results.values())
    refused = sum(map(bool, methods.values()))
    counts = [passing(*GUARANTEES[:2]), passing(*GUARANTEES), measured, passing(*CHECKS)]
    return [name, len(results), refused, *counts, measured - passing("centre-bias")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", help="Libraries or single methods; by default, all")
    parser.add_argument("--seconds", type=float, default=0, help="CPU time for each method")
    parser.add_argument("--only", nargs="+", default=ORDER, choices=ORDER, metavar="CHECK")
    parser.add_argument("--out", type=Path, help="Add every finding to this file, as JSON lines")
    arguments = parser.parse_args()
    offered = {entry.name: registry.load(entry) for entry in registry.entries("algorithm")}
    installed = [n for n, one in offered.items() if isinstance(one, Library) and not one.missing()]
    for module in LATE_IMPORTS:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    rows = []
    for name in arguments.specs or installed:
        methods = offered[name].methods() if name in offered else {}
        specs = [f"{name}:method={method}" for method, reason in methods.items() if not reason]
        results = {}
        for spec in specs or [name]:
            thalweg.algorithm(spec)  # Imported once, before the fork.
            results[spec] = findings = check(spec, arguments.only, arguments.seconds)
            for kind, (status, detail, _) in findings.items():
                if status == "failed":
                    print(f"{spec}  {kind}: {detail}", flush=True)
            if arguments.out:
                with arguments.out.open("a") as out:
                    print(json.dumps({"spec": spec, "findings": findings}), file=out)
        rows.append(summarise(name, methods, results))
    header = ["Library", "Run", "Refused", "Repeatable, state kept", "All guarantees"]
    harness.print_table("Conformance", [*header, "All checks run", "All passed", "Biased"], rows)


if __name__ == "__main__":
    main()
