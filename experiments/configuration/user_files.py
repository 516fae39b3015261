"""Reads a user's own config files for Hydra, with errors that name the file and the line."""

import re
from pathlib import Path
from typing import Any, ClassVar, cast

import yaml
from hydra._internal.core_plugins import file_config_source
from hydra._internal.sources_registry import SourcesRegistry
from hydra.conf import RuntimeConf
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf

from ...conf import schema
from ...conf.schema import GROUPS, KEYS, PRESET_GROUPS, Config
from ...findings.yaml_files import parse_yaml, yaml_errors
from ...graph.errors import InputError, describe_unknown
from ...graph.text_files import read_text
from . import sweeper
from .composing import plain_config_errors
from .overrides import holds_text, quote_text

__all__ = []  # internal

GLOBAL = "_global_"
HEADER = re.compile(r"(?:\s*(?:#|%|---).*\n)*?\s*(?:---\s*)?#\s*@package[ \t]+(\S+)")
TEXT, NULL, MERGE = (f"tag:yaml.org,2002:{name}" for name in ("str", "null", "merge"))
SWEPT = "hydra.sweeper.params."


def install() -> None:
    """From now on, Hydra reads the folders of `--config-dir` and the like through this module.

    It also plans sweeps with graphcov's sweeper.
    """
    Plugins.instance()  # registers Hydra's own sources
    SourcesRegistry.instance().types["file"] = FileConfigSource
    FileConfigSource.places.clear()
    sweeper.install()


def find_hidden(runtime: RuntimeConf) -> list[Path]:
    """The user's files that were chosen in vain, since Hydra looks among graphcov's own first."""
    names = [f"{group}/{option}" for group, option in runtime.choices.items()]
    folders = [each.path for each in runtime.config_sources if each.provider == "command-line"]
    pairs = [(Path(each, f"{name}.yaml"), _own_file(name)) for each in folders for name in names]
    return [
        theirs
        for theirs, ours in pairs
        if theirs.is_file() and ours.is_file() and theirs.read_bytes() != ours.read_bytes()
    ]


def _own_file(name: str) -> Path:
    return Path(schema.__file__).parent / f"{name}.yaml"


class FileConfigSource(file_config_source.FileConfigSource):
    """A cluster's job registers Hydra's source again, which only a class of its name survives."""

    places: ClassVar[dict[str, str]] = {}  # the file and the line that set each dotted key

    def is_config(self, config_path: str) -> bool:
        is_found = super().is_config(config_path)
        for suffix in () if is_found or _own_file(config_path).is_file() else (".yml", ".YAML"):
            if (other := Path(self.path, config_path + suffix)).is_file():
                raise InputError(f"{other} is not read, since Hydra takes only .yaml; rename it")
        return is_found

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        text, group = read_text(path), config_path.rpartition("/")[0]
        # Such a file can only mean keys of the top level, so it needs no header.
        package = GLOBAL if group.partition("/")[0] in PRESET_GROUPS else None
        if header := HEADER.match(text):
            package = header[1]
        # Where Hydra puts the file's keys. Only a defaults list can place those of other files.
        prefix = (package or group.replace("/", ".")).removeprefix(GLOBAL).strip(".")
        is_placed = bool(package) or prefix in Config.__annotations__
        root = parse_yaml(text, path)
        if root is None or root.tag == NULL:
            root = yaml.MappingNode("tag:yaml.org,2002:map", [])
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path} needs keys and values, such as `limit: 500`")
        with yaml_errors(path):
            self._visit(root, f"{prefix}." if prefix else "", path, is_placed=is_placed)
            config = _create(yaml.serialize(root), path)
        _check_defaults(config, path)
        if is_placed:
            _check_types(config, prefix, path)
        return ConfigResult(
            provider=self.provider,
            path=f"{self.scheme()}://{self.path}",
            config=config,
            header={"package": package},
        )

    def _visit(self, node: yaml.Node, prefix: str, path: Path, *, is_placed: bool) -> None:
        """Refuses unknown keys, and keeps the values of text keys as they were typed."""
        if not isinstance(node, yaml.MappingNode):
            return
        known = {
            key.removeprefix(prefix).partition(".")[0] for key in KEYS if key.startswith(prefix)
        }
        for at, (key, value) in enumerate(node.value):
            name, place = f"{prefix}{key.value}", f"{path}, line {key.start_mark.line + 1}"
            if key.tag == MERGE:
                self._visit(value, prefix, path, is_placed=is_placed)
                continue
            is_hydras = name == "hydra" or key.value == "defaults"
            is_choice = name in GROUPS and isinstance(value, yaml.ScalarNode) and value.tag != NULL
            is_unknown = known and known.isdisjoint(["*", str(key.value)]) and not is_hydras
            if is_placed and (is_choice or is_unknown):
                raise InputError(f"{place}: {_describe_unknown_key(name, prefix, known)}")
            self.places[name] = place
            if name.startswith(SWEPT) and isinstance(value, yaml.ScalarNode) and value.tag != NULL:
                swept = quote_text(f"{name.removeprefix(SWEPT)}={value.value}")
                node.value[at] = key, yaml.ScalarNode(TEXT, swept.partition("=")[2], style='"')
            elif key.value == "defaults" or (holds_text(name) and name not in GROUPS):
                node.value[at] = key, _as_text(value)
            else:
                self._visit(value, f"{name}.", path, is_placed=is_placed)


def _as_text(node: yaml.Node) -> yaml.Node:
    """A copy, since an alias may stand for the same node where it is a number."""
    if isinstance(node, yaml.SequenceNode):
        return yaml.SequenceNode(node.tag, list(map(_as_text, node.value)))
    if isinstance(node, yaml.MappingNode):
        return yaml.MappingNode(node.tag, [(key, _as_text(value)) for key, value in node.value])
    return node if node.tag == NULL else yaml.ScalarNode(TEXT, node.value, style='"')


def _describe_unknown_key(name: str, prefix: str, known: set[str]) -> str:
    if name in GROUPS:
        return f"{name} is a group; choose it with `defaults: [override /{name}: NAME]`"
    if "." in name.removeprefix(prefix):
        return "write {1} on a line of its own, indented under `{0}:`".format(*name.split(".", 1))
    return describe_unknown("key", name, sorted(prefix + each for each in known))


def _create(text: str, path: Path) -> DictConfig:
    try:
        with plain_config_errors():
            return DictConfig(OmegaConf.create(text))
    except yaml.MarkedYAMLError as error:  # its line is not the file's
        raise InputError(f"{path}: {error.problem}") from None
    except (InputError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _check_defaults(config: DictConfig, path: Path) -> None:
    data = OmegaConf.to_container(config)
    entries = data.get("defaults", []) if isinstance(data, dict) else []
    if not isinstance(entries, list) or not all(map(_is_default, entries)):
        raise InputError(
            f"{path}: `defaults` is a list of entries such as `- override /generator: dag`"
        )


def _is_default(entry: object) -> bool:
    if isinstance(entry, dict) and len(entry) == 1:
        ((group, option),) = entry.items()
        return isinstance(group, str) and isinstance(option, str | list | None)
    return isinstance(entry, str)


def _check_types(config: DictConfig, prefix: str, path: Path) -> None:
    if prefix.partition(".")[0] == "hydra":
        return
    data = cast(dict[str, Any], OmegaConf.to_container(config))
    own = {key: value for key, value in data.items() if key not in ("defaults", "hydra")}
    for name in reversed(prefix.split(".") if prefix else []):
        own = {name: own}
    try:
        with plain_config_errors():
            OmegaConf.merge(OmegaConf.structured(Config), own)
    except (InputError, TypeError) as error:
        raise InputError(f"{path}: {error}") from None
