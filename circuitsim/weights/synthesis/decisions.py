"""Decision lists: "if a then 1, else if b then 0, else ...", the threshold functions that need no solver.

Each test outweighs all those after it, so any such list is one perceptron. Finding one takes a few
operations on truth tables for each candidate signal, so many signals can be tried.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from circuitsim.circuit.perceptron import IntegerForm
from circuitsim.weights.synthesis.gates import Gate, gate_on

Step = tuple[int, int]
"""A signal, and the answer where it is high."""
Helper = Callable[[int, int], Step | None]
"""Given true and false rows that no signal settles, makes a new signal that does."""


class Partial(NamedTuple):
    """A list that is high only on rows whose right answer is `answer`."""

    steps: list[Step]
    otherwise: int
    column: int
    answer: int


def list_gate(steps: Sequence[Step], otherwise: Gate | int) -> Gate:
    """The gate for `steps`. Where none applies it gives a constant, or what another gate does."""
    last = otherwise if isinstance(otherwise, Gate) else Gate((), IntegerForm((), 1 - otherwise))
    signals, weights, least = list(last.inputs), list(last.form.weights), last.form.least
    total = sum(weights)
    for signal, answer in reversed(steps):
        weight = least if answer else total - least + 1
        signals.append(signal ^ answer ^ 1)
        weights.append(weight)
        total += weight
        least += 0 if answer else weight
    return gate_on(signals, IntegerForm(tuple(weights), least))


def step_on(gate: Gate, signal: int) -> Step | None:
    """The step on an input that decides the gate alone, when high or when low."""
    weights, least = gate.form
    weight = weights[gate.inputs.index(signal)]
    return (signal, 1) if weight >= least else (signal ^ 1, 0) if sum(weights) - weight < least else None


def leading_steps(gate: Gate, kept: int | None = None) -> tuple[list[Step], Gate]:
    """`gate` as steps on inputs other than `kept`, and the gate that remains after them."""
    steps = []
    while gate.as_signal() is None:
        step = step_on(gate, gate.inputs[gate.inputs[0] == kept])
        if step is None:
            break
        steps.append(step)
        gate = gate.where(step[0] ^ 1)
    return steps, gate


def exact_list(
    true: int,
    false: int,
    signals: Sequence[int],
    columns: Mapping[int, int],
    most_steps: float,
    stuck: Helper | None = None,
) -> tuple[list[Step], int] | None:
    """Steps, and the answer after them, that give 1 on the `true` rows and 0 on the `false` ones."""
    steps: list[Step] = []
    rest = true | false
    while rest & true and rest & false:
        if len(steps) >= most_steps:
            return None
        step = _sure_step(rest & true, rest & false, signals, columns) or (
            stuck and stuck(rest & true, rest & false)
        )
        if not step:
            return None
        steps.append(step)
        rest &= columns[step[0] ^ 1]
    otherwise = int(bool(rest & true))
    return _pruned(steps, otherwise, true, false, columns), otherwise


def helper_list(
    true: int, false: int, signals: Sequence[int], columns: Mapping[int, int], most_steps: float
) -> Partial | None:
    """A list that is 1 on a large share of the `true` rows and no `false` one, or the other way round."""
    options = []
    for answer, wanted, barred in (0, false, true), (1, true, false):
        steps, otherwise = _partial_list(wanted, barred, signals, columns, most_steps)
        column = list_column(steps, otherwise, columns)
        if covered := (column & wanted).bit_count():
            options.append(
                (covered / wanted.bit_count(), -len(steps), Partial(steps, otherwise, column, answer))
            )
    return max(options)[2] if options else None


def list_column(steps: Sequence[Step], otherwise: int, columns: Mapping[int, int]) -> int:
    """The list's bit column, whose bits past the last row mean nothing."""
    column = -otherwise
    for signal, answer in reversed(steps):
        column = column | columns[signal] if answer else column & columns[signal ^ 1]
    return column


def _partial_list(
    wanted: int, barred: int, signals: Sequence[int], columns: Mapping[int, int], most_steps: float
) -> tuple[list[Step], int]:
    steps: list[Step] = []
    rest = wanted | barred
    while (true := rest & wanted) and (false := rest & barred) and len(steps) < most_steps:
        step = _sure_step(true, false, signals, columns) or _least_loss(true, false, signals, columns)
        if not step:
            break
        steps.append(step)
        rest &= columns[step[0] ^ 1]
    otherwise = int(not rest & barred)
    covered = list_column(steps, otherwise, columns) & wanted
    return _pruned(steps, otherwise, covered, barred, columns), otherwise


def _pruned(
    steps: Sequence[Step], otherwise: int, true: int, false: int, columns: Mapping[int, int]
) -> list[Step]:
    """`steps` without those that the rest of the list makes needless."""
    reached = [true | false]
    for signal, _ in steps:
        reached.append(reached[-1] & columns[signal ^ 1])
    kept: list[Step] = []
    after = -otherwise
    for place in reversed(range(len(steps))):
        if (after ^ true) & reached[place]:
            signal, answer = steps[place]
            after = after | columns[signal] if answer else after & columns[signal ^ 1]
            kept.append(steps[place])
    return kept[::-1]


def _sure_step(true: int, false: int, signals: Sequence[int], columns: Mapping[int, int]) -> Step | None:
    """The step that settles the largest share of the true rows, or of the false ones, and errs on none."""
    best, best_share = None, 0.0
    true_count, false_count = true.bit_count(), false.bit_count()
    for signal in signals:
        column = columns[signal]
        high_true, high_false = column & true, column & false
        if not high_false:
            if (share := high_true.bit_count() / true_count) > best_share:
                best, best_share = (signal, 1), share
        elif high_false == false and (share := 1 - high_true.bit_count() / true_count) > best_share:
            best, best_share = (signal ^ 1, 1), share
        if not high_true:
            if (share := high_false.bit_count() / false_count) > best_share:
                best, best_share = (signal, 0), share
        elif high_true == true and (share := 1 - high_false.bit_count() / false_count) > best_share:
            best, best_share = (signal ^ 1, 0), share
    return best


def _least_loss(true: int, false: int, signals: Sequence[int], columns: Mapping[int, int]) -> Step | None:
    """The step to 0 that settles the most false rows for the true rows that it gives up."""
    best, best_gain = None, 0.0
    true_count, false_count = true.bit_count(), false.bit_count()
    for signal in signals:
        column = columns[signal]
        settled = (column & false).bit_count() / false_count
        gain = settled - (column & true).bit_count() / true_count
        if abs(gain) > best_gain or (best is None and 0 < settled < 1):
            best, best_gain = (signal ^ (gain < 0), 0), abs(gain)
    return best
