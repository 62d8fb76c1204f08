"""Which subnetwork decides what. A hierarchy is nested tuples of class names, with one subnetwork for each tuple."""

import re
from collections.abc import Callable, Hashable, Sequence

from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.errors import InputError

Hierarchy = tuple["str | Hierarchy", ...]
Tree = tuple["int | Tree", ...]

FAMILIES: dict[str, tuple[str, ...]] = {
    "electrical": ("PD", "D1", "LED", "D2", "HED"),
    "thermal": ("T1", "T12", "OH1", "T2", "T3", "OH2"),
    "cellulose": ("CD", "OH2-CD", "ED-CD"),
}


def resolve(hierarchy: Hierarchy | None, classes: Sequence[Hashable]) -> Tree:
    """Return the hierarchy as indices into `classes`, less the classes that are absent and groups of one.

    Without one, it is the paper's: normal or faulty, then the family, then the fault. A class of the user's
    own stands beside the families.
    """
    names = [str(name) for name in classes]
    if hierarchy is None:
        known = {NORMAL}.union(*FAMILIES.values())
        hierarchy = (NORMAL, (*FAMILIES.values(), *(name for name in names if name not in known)))
    listed = _members(hierarchy)
    for name in names:
        if listed.count(name) != 1:
            problem = "more than once" if name in listed else "nowhere"
            advice = " Put quotes round a name that has a bracket or a comma." * bool({*name} & {*"(),"})
            raise InputError(
                f"The class {name} stands {problem} in the hierarchy. Name each of {', '.join(names)} once.{advice}"
            )

    def prune(node: str | Hierarchy) -> Tree:
        if not isinstance(node, tuple | list):
            return (names.index(str(node)),) if str(node) in names else ()
        children = tuple(kept for child in node for kept in prune(child))
        return (children,) if len(children) > 1 else children

    (root,) = prune(hierarchy)
    return root if isinstance(root, tuple) else (root,)


def group_name(group: Sequence[str], classes: Sequence[str]) -> str:
    """Name a branch that holds `group`, of all `classes`: by its family if it is one, or else by its members."""
    named = {"fault": set(classes) - {NORMAL}} | {name: {*family} & {*classes} for name, family in FAMILIES.items()}
    return next((name for name, held in named.items() if len(group) > 1 and held == set(group)), "+".join(group))


def renamed(hierarchy: Hierarchy, rename: Callable[[str], str]) -> Hierarchy:
    return tuple(renamed(node, rename) if isinstance(node, tuple | list) else rename(node) for node in hierarchy)


def _members(node: str | Hierarchy) -> list[str]:
    return [name for child in node for name in _members(child)] if isinstance(node, tuple | list) else [str(node)]


def parse_hierarchy(text: str) -> Hierarchy:
    """Read groups in brackets, such as `N,((PD,D1,D2),(T1,T2,T3))`. Quotes let a name hold a bracket or a comma."""
    open_groups: list[list[str | Hierarchy]] = [[]]
    for _, quoted, token in re.findall(r"""\s*(?:(["'])(.+?)\1|([()]|[^(),\s][^(),]*))""", text):
        if token == "(":
            open_groups.append([])
        elif token == ")":
            group = tuple(open_groups.pop())
            if not open_groups:
                break
            open_groups[-1].append(group)
        else:
            open_groups[-1].append(quoted or token.strip())
        if len(open_groups) > 32:
            raise InputError("The hierarchy is more than 32 groups deep.")
    if len(open_groups) != 1:
        raise InputError(f"The brackets of the hierarchy {text!r} do not pair up. Example: N,((PD,D1,D2),(T1,T2,T3))")
    return tuple(open_groups[0])
