"""Making up names for wires that a file does not name."""

from collections.abc import Container, Iterable


class Namer:
    """It avoids the `reserved` names, its own earlier ones, and whatever `in_use` holds at the time."""

    def __init__(self, reserved: Iterable[str] = (), in_use: Container[str] = ()) -> None:
        self._taken = set(reserved)
        self._in_use = in_use
        self._last_suffix: dict[str, int] = {}

    def fresh(self, stem: str) -> str:
        """An unused name: `stem`, or else `stem` with a number."""
        name = stem
        while name in self._taken or name in self._in_use:
            suffix = self._last_suffix[stem] = self._last_suffix.get(stem, 1) + 1
            name = f"{stem}_{suffix}"
        self._taken.add(name)
        return name


class InnerNames(dict[str, str]):
    """The whole circuit's name for each wire of one instance. Those not given are named after it."""

    def __init__(self, instance: str, namer: Namer) -> None:
        self._instance = instance
        self._namer = namer

    def __missing__(self, wire: str) -> str:
        name = self[wire] = self._namer.fresh(f"{self._instance}.{wire}")
        return name
