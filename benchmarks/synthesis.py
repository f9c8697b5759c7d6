"""Gates, depth and time of `circuitsim synth` on some netlists, as a Markdown table.

    python benchmarks/synthesis.py --published published.csv c6288.blif b14.blif

The CSV file has the columns circuit, mapper_gates and mapper_depth. Latches are cut. A time is the processor
time of one whole run, which includes the proof.
"""

import argparse
import csv
import json
import os
import tempfile
from pathlib import Path

from timing import circuitsim

HEADER = (
    "| Circuit | Published gates | depth | `gates`: gates | depth | time | `depth`: gates | depth | time |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
)


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def measure(netlist, objective, fan_in):
    with tempfile.TemporaryDirectory() as folder:
        options = "--cut-latches", "--fan-in", fan_in, "--objective", objective, "--json"
        start = children_seconds()
        result = json.loads(circuitsim("synth", netlist, "-o", Path(folder, "result.circ"), *options))
        return f"{result['gates']:,} | {result['depth']} | {children_seconds() - start:.1f} s"


def published_figures(path):
    with open(path, newline="") as file:
        return {
            row["circuit"]: f"{int(row['mapper_gates']):,} | {row['mapper_depth']}"
            for row in csv.DictReader(file)
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("netlists", nargs="+", type=Path)
    parser.add_argument("--published", type=published_figures, default={}, metavar="CSV")
    parser.add_argument("--fan-in", type=int, default=8)
    arguments = parser.parse_args()
    print(HEADER)
    for netlist in arguments.netlists:
        ours = [measure(netlist, objective, arguments.fan_in) for objective in ("gates", "depth")]
        print(
            f"| {' | '.join([netlist.stem, arguments.published.get(netlist.name, '- | -'), *ours])} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
