"""scikit-learn's estimator protocol, without importing it or needing it installed."""

import importlib
import inspect
import sys
from typing import Any, TypeVar

Self = TypeVar("Self", bound="Estimator")


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before `fit`."""


def exception(name: str, otherwise: type[Exception]) -> Any:
    """Returns scikit-learn's error or warning class if the program has imported scikit-learn."""
    if sys.modules.get("sklearn") is None:
        return otherwise
    return getattr(importlib.import_module("sklearn.exceptions"), name)


class Estimator:
    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in sorted(self._defaults())}

    def set_params(self: Self, **params: Any) -> Self:
        """Changes constructor arguments, which take effect at the next `fit`."""
        known = self._defaults()
        if unknown := params.keys() - known.keys():
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}; "
                f"its parameters are {', '.join(known)}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        utils = importlib.import_module("sklearn.utils")
        return utils.Tags(
            estimator_type="classifier",
            input_tags=utils.InputTags(sparse=True, allow_nan=True),
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(multi_label=True),
        )
