"""What a config key is to the commands, as metadata on the schema's fields."""

import copy
import dataclasses
import enum
import math
from collections.abc import Mapping, Sequence
from typing import Any

__all__ = []  # internal


class Role(enum.Flag):
    NONE = 0
    TEXT = enum.auto()  # a name or a path, which stays as typed
    LOCATION = enum.auto()  # on this machine's file system
    PATH = TEXT | LOCATION
    TEXTS = enum.auto()  # it takes a list of text
    POSITIVE = enum.auto()
    NOT_NEGATIVE = enum.auto()
    CHANGEABLE = enum.auto()  # a resumed run may change it
    SAME_TRIAL = enum.auto()  # a multirun's trial keeps its folder, unless the multirun varies it
    ADJUSTABLE = CHANGEABLE | SAME_TRIAL
    REPLAYED = enum.auto()  # commands on a run's cases take it from the run
    WITH_COMPILER = enum.auto()  # so they do with this one, unless another interpreter is named
    INTERPRETER = enum.auto()  # it chooses the installation of the compiler that is started
    PROGRAM = enum.auto()  # it names other code to run
    PROTOCOL = enum.auto()  # if any two trials differ in it, every label shows it
    VARIANT = enum.auto()  # labels show it where it sets apart trials of one name


@dataclasses.dataclass(frozen=True)
class Key:
    roles: Role = Role.NONE
    choices: Sequence[Any] = ()  # for a list, those of each item
    argument: str = ""  # of the compiler's constructor, which gets the value if the user set it
    most: float = math.inf


def key(
    default: Any,
    roles: Role = Role.NONE,
    *,
    choices: Sequence[Any] = (),
    argument: str = "",
    most: float = math.inf,
    members: Mapping[str, Key] | None = None,
) -> Any:
    """A field of the schema. `members` are the keys within an open mapping; "*" is any other."""
    metadata = {"key": Key(roles, choices, argument, most), "members": members or {}}
    if isinstance(default, list | dict):
        return dataclasses.field(default_factory=lambda: copy.deepcopy(default), metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class KeyTable(dict[str, Key]):
    """A schema's keys by their dotted names. One that it does not declare has no role."""

    def __init__(self, schema: Any) -> None:
        for field in dataclasses.fields(schema):
            is_group = dataclasses.is_dataclass(field.type)
            members = KeyTable(field.type) if is_group else field.metadata.get("members", {})
            self.update({f"{field.name}.{name}": each for name, each in members.items()})
            if not members:
                self[field.name] = field.metadata.get("key", Key())

    def __missing__(self, name: str) -> Key:
        return self.get(f"{name.partition('.')[0]}.*", Key())

    def having(self, role: Role) -> tuple[str, ...]:
        return tuple(name for name, each in self.items() if role in each.roles)

    def giving(self, argument: str) -> tuple[str, ...]:
        """The keys behind an argument of the compiler. Of two that are set, the later counts."""
        return tuple(name for name, each in self.items() if each.argument == argument)
