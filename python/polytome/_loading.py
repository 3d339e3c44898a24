import json
from typing import Any

from polytome import _native
from polytome._auto import AutoClassifier
from polytome._linear import SoftmaxRegression
from polytome._mlp import MLPClassifier
from polytome._pictures import PathLike
from polytome._targets import Classes


def load(
    path: PathLike, *, backbone: PathLike | None = None
) -> AutoClassifier | SoftmaxRegression | MLPClassifier:
    """Opens any Polytome model file as a fitted estimator. Loading runs no code from the file.

    A model that was trained with a `backbone` needs the same file to predict.
    """
    model = _native.Model.load(path)
    options = json.loads(model.options)
    facts = json.loads(model.annotations).get("estimator", {})
    multilabel = model.task is _native.Task.multilabel
    classes = Classes.of_names(model.classes, multilabel, facts.get("class_type"))

    plain = SoftmaxRegression if len(model.member(0).layers) == 1 else MLPClassifier
    kind = AutoClassifier if model.is_automatic else plain
    names = {"seed": "random_state", **kind._parameter_names}
    known = kind._defaults()
    parameters = {names.get(name, name): value for name, value in options.items()}
    parameters = {name: value for name, value in parameters.items() if name in known}
    parameters["class_weight"] = _class_weight(options.get("class_weight"), classes)
    if "type" in options:
        parameters["column_types"] = dict(entry.rsplit("=", 1) for entry in options["type"])
    estimator = kind(
        **parameters | kind._parameters_for(options, model) | facts.get("parameters", {})
    )
    if backbone is not None:
        estimator.backbone = backbone
    estimator._adopt(model, classes, facts.get("rows_seen", 0))
    return estimator


def _class_weight(entries: list[str] | None, classes: Classes) -> Any:
    if entries is None or entries == ["balanced"]:
        return entries and "balanced"
    values = dict(zip(classes.names, classes.values.tolist(), strict=True))
    pairs = (entry.rpartition("=") for entry in entries)
    return {values.get(name, name): float(weight) for name, _, weight in pairs}
