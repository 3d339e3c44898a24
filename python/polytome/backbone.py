"""Turns a pretrained model on huggingface.co into a file for `--backbone`.

python -m polytome.backbone timm/resnet18.a1_in1k -o resnet18.onnx
"""

import argparse
import importlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple


class _Pretrained(NamedTuple):
    network: Any  # The network maps each picture to one row of features.
    size: int
    mean: Sequence[float]
    deviation: Sequence[float]


def _from_timm(name: str) -> _Pretrained:
    timm = importlib.import_module("timm")
    network = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0)
    config = timm.data.resolve_model_data_config(network)
    return _Pretrained(network, config["input_size"][-1], config["mean"], config["std"])


def _from_transformers(name: str) -> _Pretrained:
    transformers = importlib.import_module("transformers")
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    network = transformers.AutoModel.from_pretrained(name)
    network = getattr(network, "vision_model", network)

    def one_row(_module: Any, _inputs: Any, output: Any) -> Any:
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        # The class token summarizes the picture, and the mean of the other tokens keeps details.
        return importlib.import_module("torch").cat([states[:, 0], states[:, 1:].mean(1)], 1)

    network.register_forward_hook(one_row)
    sizes = dict(getattr(processor, "crop_size", None) or processor.size)
    size = sizes.get("height") or sizes["shortest_edge"]
    return _Pretrained(network, size, processor.image_mean, processor.image_std)


def export(name: str, path: str | os.PathLike[str]) -> None:
    """Downloads the model, and writes it with its preprocessing in its metadata."""
    torch = importlib.import_module("torch")
    network, size, mean, deviation = (
        _from_timm if name.startswith("timm/") else _from_transformers
    )(name)
    example = torch.zeros(1, 3, size, size)
    model = torch.onnx.export(network.eval(), (example,), dynamo=True, verbose=False).model_proto
    for key, values in (("image_mean", mean), ("image_std", deviation)):
        model.metadata_props.add(key=key, value=json.dumps(list(values)))
    partial = Path(f"{os.fspath(path)}.partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser("python -m polytome.backbone", description=__doc__)
    parser.add_argument("name", help="such as timm/resnet18.a1_in1k or facebook/dinov2-small")
    parser.add_argument("-o", "--output", required=True, help="the ONNX file to write")
    arguments = parser.parse_args()
    try:
        export(arguments.name, arguments.output)
    except ImportError as error:
        parser.exit(1, f"{error}; run: pip install 'polytome[backbone]'\n")
    except OSError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
