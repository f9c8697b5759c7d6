"""From scores and bounds to a verdict."""

from collections.abc import Iterator, Sequence

from circuitsim.circuit.numbers import Number, spell
from circuitsim.circuit.ports import Ports
from circuitsim.verify.options import Options
from circuitsim.verify.scores import OutputScore, Verdict, WordErrors


def judge(
    scores: Sequence[OutputScore], errors: Sequence[WordErrors], options: Options, ports: Ports
) -> tuple[Verdict, list[str]]:
    """The verdict, and a line for each bound that is not met."""
    if not scores:
        return "unchecked", []
    outcomes: list[tuple[bool | None, str]] = [(score.is_right, "") for score in scores]
    if options.minimums or options.maximums:
        outcomes = list(_bound_outcomes(scores, errors, options, ports))
    if any(met is False for met, _ in outcomes):
        return "fail", [breach for met, breach in outcomes if met is False and breach]
    return "pass" if all(met for met, _ in outcomes) else "unproven", []


def _bound_outcomes(
    scores: Sequence[OutputScore], errors: Sequence[WordErrors], options: Options, ports: Ports
) -> Iterator[tuple[bool | None, str]]:
    for name, least in options.minimums.items():
        for score in scores:
            yield _meets_minimum(score, name, least), f"{score.name}: {name} does not reach {spell(least)}"
    for name, most in options.maximums.items():
        for bus in errors:
            if bus.exact and bus.wce is None:
                breach = f"{bus.name}: {name} is n/a, as no row scores all its bits, and it has wrong rows"
                yield _has_right_bits(bus, scores, ports), breach
            else:
                yield _meets_maximum(bus, name, most), f"{bus.name}: {name} is above {spell(most)}"


def _meets_minimum(score: OutputScore, name: str, least: Number) -> bool | None:
    if score.is_right:
        return True
    if score.exact and score.tp is not None:
        ratio = score.ratio(name)
        return ratio is not None and ratio >= least
    # One wrong row, with no counts, keeps a ratio that it enters from being 1.
    spoiling = {"accuracy": (0, 1), "precision": (1,), "recall": (0,)}[name]
    return False if least == 1 and any(row.actual in spoiling for row in score.counterexamples) else None


def _has_right_bits(bus: WordErrors, scores: Sequence[OutputScore], ports: Ports) -> bool | None:
    port = ports.find(bus.name)
    wires = set(port.bits if port else ())
    found = {score.is_right for score in scores if score.source == bus.source and score.name in wires}
    return False if False in found else None if None in found else True


def _meets_maximum(bus: WordErrors, name: str, most: Number) -> bool | None:
    figure = bus.mean_absolute if name == "mae" else bus.wce
    if bus.exact and figure is not None:
        return figure <= most
    # The worst error seen in part of the rows is still an error that the circuit makes.
    return False if bus.wce and (bus.wce > most if name == "wce" else most == 0) else None
