"""The base of every group of settings: lenient about spelling, and strict about the rest."""

import difflib
from collections.abc import Mapping
from typing import Any, Literal, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bestshot.core.errors import SettingsError


class Section(BaseModel):
    """Keys and choices may be in any letter case, and keys may have `-` or `_`. An empty value means the default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        values = {}
        for written, value in given.items():
            key = plain_key(written)
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, 1)
                raise _KeyFault(key, "unknown setting" + (f"; did you mean {close[0]}?" if close else ""))
            if key in values:
                raise _KeyFault(key, "given twice")
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise _KeyFault(key, "must be a number")
            if isinstance(value, str) and get_origin(cls.model_fields[key].annotation) is Literal:
                value = value.strip().lower()
            if value is not None:
                values[key] = value
        return values

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Like the constructor, but a fault is a one-line `SettingsError` that names the key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault.get("ctx", {}).get("error")
            keys = (*map(str, fault["loc"]), *([cause.key] if isinstance(cause, _KeyFault) else []))
            raise BadSetting(keys, fault["msg"].removeprefix("Value error, ")) from None

    def changed(self, values: Mapping[str, Any]) -> Self:
        """A checked copy with some values replaced."""
        kept = {name: getattr(self, name) for name in self.model_fields_set}
        return self.checked(kept | {plain_key(key): value for key, value in values.items()}) if values else self


class _KeyFault(ValueError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class BadSetting(SettingsError):
    def __init__(self, keys: tuple[str, ...], cause: str) -> None:
        super().__init__(": ".join(filter(None, [".".join(keys), cause])))
        self.keys, self.cause = keys, cause


def plain_key(written: object) -> str:
    return str(written).strip().lower().replace("-", "_").replace(" ", "_")
