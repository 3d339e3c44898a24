"""A model is copied to the GPU once, and the copy serves every prediction."""

from polytome import _native

Placed = tuple[_native.Model, _native.Model]  # The second is the first's copy on the GPU.


def place_on_gpu(model: _native.Model, earlier: Placed | None) -> Placed:
    """Returns `earlier` if it is still valid. Pickling takes a model off the GPU."""
    if earlier and earlier[0] is model and earlier[1].is_on_gpu:
        return earlier
    return model, model.on_gpu()
