"""Errors for what Keras has and this package does not."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


def lacking(module: str) -> Callable[[str], NoReturn]:
    """Returns a module `__getattr__` that names the missing attribute in its error."""

    def refuse(name: str) -> NoReturn:
        raise AttributeError(f"{module} has no {name}; it covers dense classifiers only")

    return refuse


def refuse_others(owner: str, given: Mapping[str, Any], **harmless: Any) -> None:
    """Accepts Keras's other arguments only at the value that changes nothing; `...` takes any."""
    for name, value in given.items():
        if name not in harmless:
            raise TypeError(f"{owner} in polytome.keras does not take {name}")
        if harmless[name] is not ... and value != harmless[name]:
            raise ValueError(f"{owner} in polytome.keras does not support {name}={value!r}")


def look_up(what: str, name: object, choices: Mapping[str, T]) -> T:
    key = name.lower() if isinstance(name, str) else None
    if key is None or key not in choices:
        raise ValueError(f"polytome.keras has no {what} {name!r}; it has {', '.join(choices)}")
    return choices[key]
