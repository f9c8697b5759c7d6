"""For the forecast: expressions in which loop variables are terms over the loops' counters."""

from functools import partial

from circuitsim.circuit.expectations import Bits
from circuitsim.errors import CircuitError
from circuitsim.lang import syntax
from circuitsim.lang.evaluator import Evaluator, Scope, length
from circuitsim.lang.operators import Term, Value, as_integer
from circuitsim.lang.passes import Passes, Undecided
from circuitsim.lang.syntax import Node, Token
from circuitsim.logic.bits import ones

UNKNOWN = Term(Bits(("unknown",)), None)
_MOST_LOOKED_UP = 4096
_WORK_FOR_AN_ITEM = 8


class LoopTerms(Evaluator):
    def attempt(self, node: Node, scope: Scope) -> Value:
        """What fails is unknown here. Elaboration will report it, if it is reached."""
        try:
            return self.value(node, scope)
        except CircuitError:
            return UNKNOWN

    def span(self, high: Node, low: Node, scope: Scope) -> Value:
        """The width of `[high:low]`."""
        try:
            difference = self._arithmetic("-", self.value(high, scope), self.value(low, scope), high.at)
            return self._arithmetic("+", difference, 1, high.at)
        except CircuitError:
            return UNKNOWN

    def loop(self, values: Node, scope: Scope, outer: Passes) -> tuple[Passes, Value]:
        """The passes of a loop over `values`, and its variable."""
        at = values.at
        try:
            if isinstance(values, syntax.Call) and at.value == "range" and len(values.arguments) <= 3:
                return self._range([self.value(node, scope) for node in values.arguments], outer, at)
            items = self.value(values, scope)
            if isinstance(items, range):
                return self._range([items.start, items.stop, items.step], outer, at)
            passes, counter = outer.loop(length(items, at))
            return passes, self._item(items, counter, at)
        except CircuitError:
            raise Undecided from None

    def item(self, values: tuple[Value, ...] | range, index: Value, at: Token) -> Value:
        return self._item(values, index, at) if isinstance(index, Term) else super().item(values, index, at)

    def _range(self, arguments: list[Value], outer: Passes, at: Token) -> tuple[Passes, Value]:
        start, stop, step = (0, *arguments, 1) if len(arguments) == 1 else (*arguments, 1)[:3]
        calculate = partial(self._arithmetic, at=at)
        # Rounded up: -((start - stop) // step).
        count = calculate("-", 0, calculate("//", calculate("-", start, stop), as_integer(step, at)))
        passes, counter = outer.loop(count if isinstance(count, Term) else max(as_integer(count, at), 0))
        try:
            return passes, calculate("+", start, calculate("*", counter, step))
        except CircuitError:
            return passes, UNKNOWN

    def _item(self, items: Value, index: Term, at: Token) -> Value:
        """A short list of whole numbers is packed into one number, from which a shift picks the item."""
        if not (isinstance(items, tuple) and 0 < len(items) <= _MOST_LOOKED_UP):
            return UNKNOWN
        self.budget.operate(_WORK_FOR_AN_ITEM * len(items), at)
        if not all(isinstance(item, int) and abs(item) < 1 << 32 for item in items):
            return UNKNOWN
        least = min(items)
        width = (max(items) - least).bit_length()
        packed = sum(item - least << place * width for place, item in enumerate(items))
        calculate = partial(self._arithmetic, at=at)
        shift = calculate("*", calculate("%", index, len(items)), width)
        return calculate("+", least, calculate("&", calculate(">>", packed, shift), ones(width)))
