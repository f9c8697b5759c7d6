"""For the forecast: the least width that a name can have, when its indexes are not known."""

from circuitsim.lang.syntax import Name, Node, Selection


class Widths:
    """With `infer`, the elements of a name are taken to be as wide as the narrowest one driven so far.

    That holds for every element, by induction along the wires, unless a narrower one is driven after
    one has been read. `was_misled` then says that the widths given out cannot be trusted.
    """

    def __init__(self, *, infer: bool) -> None:
        self.declared: dict[str, int] = {}
        self.was_misled = False
        self._infer = infer
        self._driven: dict[str, tuple[int, int]] = {}
        """For each name, how many indexes its targets have, and their least width."""
        self._relied_on: set[str] = set()

    def drive(self, target: Node, width: int) -> int:
        """Record a target that is given `width` bits or more, and return the least that it has."""
        name, depth = target.at.value, _depth(target)
        if name in self.declared and not depth:
            return max(width, self.declared[name])
        if self._infer and isinstance(target.at, Name):
            known_depth, known = self._driven.get(name, (depth, width))
            least = min(known, width) if depth == known_depth else 1
            self.was_misled |= least < known and name in self._relied_on
            self._driven[name] = depth, least
        return width

    def read(self, node: Node) -> int:
        name, depth = node.at.value, _depth(node)
        if name in self.declared:
            return 1 if depth else self.declared[name]
        known_depth, width = self._driven.get(name, (depth, 1))
        if depth != known_depth or width == 1:
            return 1
        self._relied_on.add(name)
        return width


def _depth(node: Node) -> int:
    depth = 0
    while isinstance(node, Selection):
        node, depth = node.base, depth + 1
    return depth
