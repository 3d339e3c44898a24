"""A model's copy on the GPU, which is made once and used for every prediction."""

from polytome import _native

Placed = tuple[_native.Model, _native.Model]  # A model, and its copy on the GPU.


def place_on_gpu(model: _native.Model, earlier: Placed | None) -> Placed:
    """Returns `earlier` if it still holds. Pickling takes a model off the GPU."""
    if earlier and earlier[0] is model and earlier[1].is_on_gpu:
        return earlier
    return model, model.on_gpu()
