"""Finding and replacing the parts of a model, whatever its station."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec import Struct, structs

Part = TypeVar("Part")
Tree = TypeVar("Tree")


def parts_of(tree: object, kind: type[Part]) -> Iterator[Part]:
    """Every part of that kind, in the order of the fields."""
    if isinstance(tree, kind):
        yield tree
    elif isinstance(tree, Struct):
        yield from parts_of(structs.astuple(tree), kind)
    elif isinstance(tree, dict | list | tuple):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from parts_of(branch, kind)


def with_parts(tree: Tree, kind: type[Part], change: Callable[[Part], object]) -> Tree:
    """A copy in which every part of that kind is replaced by `change(part)`."""

    def copy(node: Any) -> Any:
        if isinstance(node, kind):
            return change(node)
        if isinstance(node, Struct):
            return type(node)(**copy(structs.asdict(node)))
        if isinstance(node, dict):
            return {key: copy(branch) for key, branch in node.items()}
        return type(node)(map(copy, node)) if isinstance(node, list | tuple) else node

    changed: Tree = copy(tree)
    return changed
