"""Reading a YAML file of settings, within limits."""

import re
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from bestshot.config.section import plain_key
from bestshot.core import limits
from bestshot.core.errors import SettingsError
from bestshot.core.files import read_text

Keys = tuple[str, ...]


def read_yaml(path: Path) -> tuple[dict[str, Any], dict[Keys, int]]:
    """The values, and the line of each key.

    Scalars stay text for the settings to interpret: YAML's own typing would turn the password 0123 into 83. No message
    quotes the file, which may hold passwords.
    """
    text = read_text(path, limits.SETTINGS_BYTES, SettingsError)
    lines: dict[Keys, int] = {}
    values = count()

    def fault(mark: Any, cause: str) -> SettingsError:
        return SettingsError(f"{path}, line {mark.line + 1}: {cause}")

    def value_of(node: yaml.Node, keys: Keys) -> Any:
        if len(keys) > limits.SETTINGS_DEPTH or next(values) > limits.SETTINGS_VALUES:
            raise fault(node.start_mark, "its aliases expand past the limit")
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item, (*keys, str(index))) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            if not node.style and node.value.lower() in ("", "~", "null"):
                return None
            decimal_comma = (
                re.fullmatch(r"\d+,\d\d?|0,\d+", node.value) and not node.style and keys[-1:] != ("password",)
            )
            return node.value.replace(",", ".") if decimal_comma else node.value
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise fault(key.start_mark, "a key must be a plain name; put quotes around a value that starts with {")
            here = (*keys, plain_key(key.value))
            if key.value == "<<" and isinstance(item, yaml.MappingNode):
                merged |= value_of(item, here)
                continue
            if here in lines:
                raise fault(key.start_mark, f"{key.value} is given twice")
            lines[here] = key.start_mark.line + 1
            mapping[key.value] = value_of(item, here)
        return merged | mapping

    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.SETTINGS_DEPTH:
                raise fault(event.start_mark, f"nested deeper than the limit of {limits.SETTINGS_DEPTH}")
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        problem = (
            "indent with spaces, not tabs" if r"'\t'" in str(error.problem) else re.sub(r" '.*", "", str(error.problem))
        )
        raise fault(error.problem_mark, f"not valid YAML ({problem})") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path}: not YAML text") from None
    settings = root and value_of(root, ())
    if not isinstance(settings, dict | None):
        raise SettingsError(f"{path}: expected settings as lines of key: value")
    return settings or {}, lines
