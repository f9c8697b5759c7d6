"""The values of -D, which a circuit shares with the files that it is checked against."""

from collections.abc import Iterable, Mapping

from circuitsim.errors import CircuitError, Location, did_you_mean


class SharedDefines(dict[str, object]):
    """Notes which values are taken, since a name is a mistake only if none of the files has it."""

    def __init__(self, values: Mapping[str, object]) -> None:
        super().__init__(values)
        self.unused = dict.fromkeys(values)

    def __getitem__(self, name: str) -> object:
        self.unused.pop(name, None)
        return super().__getitem__(name)


def refuse_unused(names: Iterable[str], constants: Iterable[str], where: Location) -> None:
    for name in names:
        hint = did_you_mean(str(name), constants)
        raise CircuitError(f"cannot set '{name}': this file has no such const or parameter", where, hint)
