"""A BDD as plain numbers, which can leave the solver's process."""

from collections.abc import Sequence

from oxidd.bcdd import BCDDFunction

from circuitsim.verify.solvers.goals import NodeList


def node_list(root: BCDDFunction, order: Sequence[int]) -> NodeList:
    functions = [root.manager.false(), root.manager.true()]
    numbers = {function: number for number, function in enumerate(functions)}

    def number_of(function: BCDDFunction) -> int:
        number = numbers.setdefault(function, len(functions))
        if number == len(functions):
            functions.append(function)
        return number

    result = NodeList(list(order), number_of(root), [len(order)] * 2, [0, 1], [0, 1])
    while len(result.levels) < len(functions):
        function = functions[len(result.levels)]
        level, children = function.node_level(), function.cofactors()
        assert level is not None and children
        result.levels.append(level)
        result.highs.append(number_of(children[0]))
        result.lows.append(number_of(children[1]))
    return result
