"""A method's settings: a frozen dataclass whose fields declare their valid values."""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from inspect import Parameter, Signature, signature
from typing import Any, Self, TypeVar

from camostats.core import split_names
from camostats.errors import CamostatsError, make_choice_error
from cofraud.base.docstrings import ParameterDocs, parse_parameters, replace_parameters
from cofraud.base.thresholds import ThresholdRule

Value = TypeVar("Value")


def declare_range(default: Value, low: float, high: float) -> Value:
    """Return a numeric field that accepts `low` to `high`, inclusive."""
    return field(default=default, metadata={"range": (low, high)})


def declare_choices(default: str, choices: Iterable[str]) -> str:
    """Return a string field that accepts only `choices`."""
    return field(default=default, metadata={"choices": tuple(choices)})


@dataclass(frozen=True)
class Settings:
    """The settings that every method has.

    A subclass, which is a frozen dataclass too, adds fields or overrides defaults. It documents
    the fields that it adds in a Parameters section, which becomes part of its detector's `help`.

    Parameters
    ----------
    seed : int
        The seed of training and of the default split.
    drop_features : tuple of str
        The names of the features to exclude.
    threshold : str
        The rule that selects the decision threshold: "f1" (the best macro F1 on validation),
        "precision=P" (the highest recall at precision P on validation), "budget=K" (at most K
        flagged nodes), "cost=C" (probability × amount is at least C, the cost of a review) or
        "argmax" (positive log-odds, before calibration).

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import cofraud
    >>> @dataclass(frozen=True)
    ... class LogisticSettings(cofraud.Settings):
    ...     steps: int = 1000
    >>> LogisticSettings(steps=50)
    LogisticSettings(seed=0, drop_features=(), threshold='f1', steps=50)
    """

    seed: int = declare_range(0, 0, 2**31 - 1)
    drop_features: tuple[str, ...] = ()
    threshold: str = "f1"

    def __init_subclass__(cls, **options: Any) -> None:
        """Add the inherited fields to the subclass's Parameters section."""
        super().__init_subclass__(**options)
        parameters: ParameterDocs = {}
        for base in reversed(cls.__mro__):
            parameters |= parse_parameters(base.__doc__)
        cls.__doc__ = replace_parameters(cls.__doc__ or "A method's settings.", parameters)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Create and validate settings from values by name.

        Parameters
        ----------
        values : mapping of str to object
            A value of the type of the field's default is stored unchanged. Any other, such as a
            string from the command line, is converted to that type.

        Returns
        -------
        Settings
            With defaults for the fields that `values` omits.
        """
        defaults = _get_defaults(cls)
        for name in values.keys() - defaults.keys():
            raise make_choice_error("setting", name, defaults)
        return cls(**{name: _convert_value(name, values[name], defaults[name]) for name in values})

    def __post_init__(self) -> None:
        ThresholdRule.parse(self.threshold)
        # A field that only overrides a default has no metadata, so check every base class.
        for base in type(self).__mro__[:-1]:
            for setting in fields(base):
                name, value = setting.name, getattr(self, setting.name)
                if value not in setting.metadata.get("choices", (value,)):
                    raise make_choice_error(name, value, setting.metadata["choices"])
                limits = setting.metadata.get("range")
                if limits and not limits[0] <= value <= limits[1]:
                    raise CamostatsError(
                        f"{name} must be from {limits[0]:,} to {limits[1]:,}, not {value}"
                    )


def bind_settings(detector_class: Any) -> None:
    """Validate `detector_class.Settings`, and list its fields in the signature and docstring."""
    name, settings_class = detector_class.__name__, detector_class.Settings
    expected = "a frozen dataclass that extends cofraud.Settings"
    if not (isinstance(settings_class, type) and issubclass(settings_class, Settings)):
        raise CamostatsError(f"{name}.Settings must be {expected}")
    _, *parameters = signature(detector_class.__init__).parameters.values()
    named = {p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    defaults = _get_defaults(settings_class)
    if undeclared := named - defaults.keys():
        raise CamostatsError(
            f"`evaluate` and checkpoints would lose the argument {min(undeclared)} of "
            f"{name}; make it a field of its `Settings`, {expected}"
        )
    detector_class.__signature__ = Signature(
        [Parameter(key, Parameter.KEYWORD_ONLY, default=value) for key, value in defaults.items()]
    )
    docstring = detector_class.__doc__ or f"The {detector_class.method} detector."
    entries = parse_parameters(settings_class.__doc__) | parse_parameters(docstring)
    for key, default in defaults.items():
        type_name, description = entries.get(key, ("", ""))
        entries[key] = f"{type_name or type(default).__name__}, default {default!r}", description
    detector_class.__doc__ = replace_parameters(docstring, {key: entries[key] for key in defaults})


def _get_defaults(settings_class: type[Settings]) -> dict[str, Any]:
    return {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(settings_class)
    }


def _convert_value(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        items = value if isinstance(value, list | tuple | set) else split_names([str(value)])
        return tuple(_convert_value(name, item, default[0] if default else "") for item in items)
    if default is None or type(value) is type(default):
        return value
    try:
        if isinstance(default, bool):
            return bool(("false", "true").index(str(value).lower()))
        return type(default)(str(value))  # via `str`, so that 2.5 is not truncated to an int
    except ValueError:
        raise CamostatsError(f"{name} takes a value like {default!r}, not {value!r}") from None
