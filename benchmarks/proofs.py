"""Time the methods that go past enumeration, and a cluster, and check their answers.

CIRCUITSIM_CORPUS names the folder of public circuits.

python benchmarks/proofs.py adders
python benchmarks/proofs.py pairs --limit 60 --only voter
python benchmarks/proofs.py cluster
"""

import argparse
import csv
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import EXAMPLES, agree, best_of, circuitsim, process, timed_run

import circuitsim as cs
from circuitsim.engine.control import thread_count


def adders(corpus, arguments):
    print("| Adder | Whole process | Solving | Solving, ports renamed and shuffled |\n|---|--:|--:|--:|")
    folder = corpus / "vacsem"
    for name, exact, fp, fn, _ in csv.reader((folder / "measured.csv").read_text().splitlines()):
        if not name.startswith("add"):
            continue
        whole, _ = timed_run(folder / name, "--expect", folder / exact)
        pair = [cs.load(folder / name), cs.load(folder / exact)]
        cells = [f"{whole:.2f} s"]
        for circuit, reference in (pair, map(_disguised, pair)):
            seconds, report = _solve(circuit, reference, match="position")
            totals = [sum(score.fp for score in report.outputs), sum(score.fn for score in report.outputs)]
            agree(totals, [int(fp), int(fn)], "measured.csv")
            cells.append(f"{seconds:.3f} s")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _disguised(circuit):
    """The circuit with meaningless names, and its ports in an order that depends only on their number."""
    sides = [random.Random(0).sample(side, len(side)) for side in (circuit.inputs, circuit.outputs)]
    names = {wire: f"w{n}" for n, wire in enumerate(dict.fromkeys([*sides[0], *sides[1], *circuit.graph]))}
    lines = [f"{word} {', '.join(map(names.get, side))}" for word, side in zip(("input", "output"), sides)]
    for wire, gate in circuit.gates().items():
        sources = "".join(f"{names[source]}, " for source in gate.inputs)
        weights = ", ".join(map(str, gate.w))
        lines.append(f"{names[wire]} = PERCEPTRON({sources}w=[{weights}], theta={gate.theta})")
    return cs.parse("\n".join(lines))


def _solve(circuit, reference, **options):
    return best_of(lambda: cs.verify(circuit, expect=reference, **options), repeats=3, enough=1.0)


def pairs(corpus, arguments):
    """Equal circuits, with ports by position, beside ABC."""
    iscas, epfl = corpus / "iscas85", corpus / "epfl"
    every = [(iscas / "c499.bench", iscas / "c1355.bench")]
    every += [
        (path, path.with_suffix(".v")) for path in sorted(iscas.glob("*.bench")) if path.stem != "c7552"
    ]
    every += [
        (path, epfl / f"{path.stem.partition('_')[0]}.aig")
        for path in sorted(epfl.glob("best_results/*.blif"))
    ]
    print("| Pair | ABC `&cec` | Solving | Whole process |\n|---|--:|--:|--:|")
    for left, right in every:
        name = f"{left.name}, {right.name}"
        if arguments.only not in name or any(word in name for word in arguments.skip):
            continue
        options = {"match": "position", "method": "sat", "timeout": arguments.limit}
        seconds, report = _solve(cs.load(left), cs.load(right), **options)
        agree(report.verdict == "fail", False, "the corpus")
        cells = [f"{seconds:.3f} s" if report else f"over {arguments.limit} s", ""]
        if seconds < 1:
            flags = [f"--{key}={value}" for key, value in options.items()]
            whole, _ = best_of(lambda: circuitsim("run", left, "--expect", right, *flags), repeats=2)  # noqa: B023
            cells[1] = f"{whole:.2f} s"
        print(f"| {name} | {_abc(left, right, arguments.limit)} | {' | '.join(cells)} |", flush=True)


def _abc(left, right, limit):
    """ABC is given both circuits as AIGER files, made beforehand."""
    abc = shutil.which("yosys-abc") or shutil.which("abc")
    if not abc:
        return "not installed"
    with tempfile.TemporaryDirectory() as folder:
        for path, name in ((left, "left"), (right, "right")):
            if path.suffix == ".v":  # Read by ABC, these files do not pair up with the .bench by position.
                cs.save(cs.load(path), Path(folder, f"{name}.aig"))
            else:
                process(abc, "-q", f"read {path}; strash; write {name}.aig", cwd=folder)
        try:
            seconds, output = best_of(
                lambda: process(abc, "-q", "&cec left.aig right.aig", cwd=folder, timeout=limit), 3, 1.0
            )
        except subprocess.TimeoutExpired:
            return f"over {limit} s"
    return f"{seconds:.3f} s" if "are equivalent" in output else "no proof"


def cluster(corpus, arguments):
    """One job on threads, and on as many worker processes on this machine."""
    from distributed import Client, LocalCluster

    cores = thread_count()
    circuit = cs.load(EXAMPLES / "multiplier.circ", defines={"N": 18})

    def timed(**options):
        return best_of(lambda: cs.verify(circuit, formula="p = b * a", method="exhaustive", **options), 2, 20)

    alone, expected = timed()
    print(f"2^36 rows on {cores} threads: {alone:.2f} s", flush=True)
    with (
        LocalCluster(
            n_workers=cores,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as client,
    ):
        spread, report = timed(scheduler=client)
    agree(expected.outputs, report.outputs, "the cluster")
    print(f"2^36 rows on {cores} workers: {spread:.2f} s, {spread / alone - 1:+.1%}")


def main():
    jobs = {job.__name__: job for job in (adders, pairs, cluster)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--limit", type=int, default=60, help="seconds for each side of each pair")
    parser.add_argument("--only", default="", help="only pairs whose name holds this")
    parser.add_argument("--skip", nargs="*", default=[], help="no pairs whose name holds one of these")
    arguments = parser.parse_args()
    if arguments.job != "cluster" and not os.environ.get("CIRCUITSIM_CORPUS"):
        parser.error("CIRCUITSIM_CORPUS is not set")
    jobs[arguments.job](Path(os.environ.get("CIRCUITSIM_CORPUS", "")).absolute(), arguments)


if __name__ == "__main__":
    main()
