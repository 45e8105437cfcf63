"""How a gate's reasons name groups, and shorten lists."""


def group_name(group: str | None) -> str:
    return "(none)" if group is None else group[:80]


def in_group(group: str | None) -> str:
    return f"in the group {group_name(group)}, "


def first_few(items: list[str], others: str, most: int = 5) -> list[str]:
    more = len(items) - most
    return [*items[:most], f"{more:,} more {others}"] if more > 0 else items
