#include <chrono>
#include <polytome/arrow_abi.hpp>

#include "bindings.hpp"

namespace polytome::python {
namespace {

using namespace nb::literals;

/// A table with its labels in it.
struct HeldSource {
  explicit HeldSource(std::vector<std::filesystem::path> paths) : data(Shards{std::move(paths)}) {}

  /// `open` returns a capsule with a new Arrow stream.
  HeldSource(nb::callable open, bool repeatable) : owner(std::move(open)) {
    const auto start = [open = nb::handle(owner)](ArrowArrayStream* out) {
      const nb::gil_scoped_acquire acquire;
      const HeldFrame opened(open());
      ArrowArrayStream* stream = std::get<ArrowArrayStream*>(opened.frame);
      *out = *stream;
      stream->release = nullptr;  // This is how Arrow moves a stream.
    };
    data = ArrowSource{start, repeatable};
  }

  nb::object owner;
  Data data;
};

/// Arrays, and the Python objects that own their memory.
struct HeldArrays {
  HeldArrays(const nb::object& features, const std::optional<In<std::int32_t>>& labels,
             const std::optional<In<float>>& distributions,
             const std::optional<In<float>>& indicators, const std::optional<In<float>>& weights,
             std::vector<std::string> classes, std::vector<std::string> feature_names,
             const std::optional<In<std::int64_t>>& groups, const std::optional<In<double>>& times)
      : arrays{.classes = std::move(classes), .feature_names = std::move(feature_names)},
        features_owner(features) {
    if (nb::isinstance<HeldSource>(features)) {
      source = nb::cast<const HeldSource&>(features).data;
    } else if (nb::isinstance<HeldSparse>(features)) {
      arrays.sparse = nb::cast<const HeldSparse&>(features).matrix;
    } else if (nb::isinstance<HeldFrame>(features)) {
      arrays.frame = nb::cast<const HeldFrame&>(features).frame;
    } else {
      arrays.features = matrix_of(nb::cast<Features>(features, false));
    }
    hold(labels, arrays.labels);
    hold(distributions, arrays.distributions);
    hold(indicators, arrays.indicators);
    hold(weights, arrays.weights);
    hold(groups, arrays.groups);
    hold(times, arrays.times);
  }

  template <class T>
  void hold(const std::optional<In<T>>& array, std::span<const T>& view) {
    if (!array) return;
    view = span_of(*array);
    owners.emplace_back(*array);
  }

  [[nodiscard]] Data data() const { return source.value_or(arrays); }

  Arrays arrays;
  std::optional<Data> source;  // If set, the source replaces the arrays.
  nb::object features_owner;
  std::vector<nb::ndarray<nb::ro>> owners;
};

/// Returns the model, and the exception (such as KeyboardInterrupt) that cut training short.
std::pair<Model, nb::object> run_training(
    const HeldArrays& data, const std::vector<std::pair<std::string, std::string>>& settings,
    const HeldArrays* validation, const std::optional<Model>& start, bool keep_optimizer_state,
    const nb::object& on_progress, bool every_epoch, const nb::object& on_note,
    const nb::object& on_warning,
    const std::vector<std::tuple<std::string, std::string, double>>& costs,
    const nb::object& on_suspects) {
  using Clock = std::chrono::steady_clock;
  Options options;
  for (const auto& [name, text] : settings) options.set(name, text);
  Context context{.start = start, .keep_optimizer_state = keep_optimizer_state};
  if (validation != nullptr) context.validation = validation->data();

  nb::object stopped_by = nb::none();
  Clock::time_point last_call = Clock::now();
  context.on_progress = [&](const Progress& progress) {
    // Taking the GIL can cost more than a small epoch.
    const bool due = Clock::now() - last_call > std::chrono::milliseconds(40);
    if (!due && !(every_epoch && progress.epoch_ended)) return true;
    const nb::gil_scoped_acquire acquire;
    last_call = Clock::now();
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!on_progress.is_none()) on_progress(nb::cast(progress, nb::rv_policy::copy));
    } catch (const nb::python_error& error) {
      stopped_by = nb::borrow(error.value());
    }
    return stopped_by.is_none();
  };
  for (const auto& [actual, predicted, cost] : costs)
    context.costs.push_back({actual, predicted, cost});
  if (!on_suspects.is_none()) {
    context.on_suspects = [&](std::span<const Suspect> suspects) {
      const nb::gil_scoped_acquire acquire;
      on_suspects(std::vector(suspects.begin(), suspects.end()));
    };
  }
  context.on_note = note_to(on_note);
  context.on_warning = note_to(on_warning);
  try {
    Model model = without_gil([&] { return train(data.data(), options, context); });
    return {std::move(model), stopped_by};
  } catch (const Interrupted&) {
    PyErr_SetObject(stopped_by.type().ptr(), stopped_by.ptr());
    throw nb::python_error();
  }
}

}  // namespace

void bind_training(nb::module_& module) {
  using Floats = const std::optional<In<float>>&;
  using Names = std::vector<std::string>;
  nb::class_<HeldSource>(module, "Source")
      .def(nb::init<std::vector<std::filesystem::path>>())
      .def(nb::init<nb::callable, bool>());
  nb::class_<HeldArrays>(module, "Arrays")
      .def(nb::init<const nb::object&, const std::optional<In<std::int32_t>>&, Floats, Floats,
                    Floats, Names, Names, const std::optional<In<std::int64_t>>&,
                    const std::optional<In<double>>&>(),
           "features"_a, "labels"_a = nb::none(), "distributions"_a = nb::none(),
           "indicators"_a = nb::none(), "weights"_a = nb::none(), "classes"_a = Names(),
           "feature_names"_a = Names(), "groups"_a = nb::none(), "times"_a = nb::none());
  nb::class_<Epoch>(module, "Epoch")
      .def_ro("loss", &Epoch::loss)
      .def_ro("accuracy", &Epoch::accuracy)
      .def_ro("val_loss", &Epoch::validation_loss)
      .def_ro("val_accuracy", &Epoch::validation_accuracy);
  nb::class_<Progress>(module, "Progress")
      .def_ro("epoch", &Progress::epoch)
      .def_ro("epoch_ended", &Progress::epoch_ended)
      .def_ro("scores", &Progress::scores)
      .def("to_text", &Progress::to_text);

  module.def("train", run_training, "data"_a, "settings"_a, "validation"_a.none(), "start"_a.none(),
             "keep_optimizer_state"_a, "on_progress"_a.none(), "every_epoch"_a, "on_note"_a.none(),
             "on_warning"_a.none(), "costs"_a = nb::list(), "on_suspects"_a = nb::none());
  nb::class_<Suspect>(module, "Suspect")
      .def_ro("index", &Suspect::index)
      .def_ro("label", &Suspect::label)
      .def_ro("suggested", &Suspect::suggested)
      .def_ro("probability", &Suspect::probability)
      .def_ro("suggested_probability", &Suspect::suggested_probability);
  module.def("explain", [](const Model& model, const HeldArrays& data, std::size_t count,
                           std::size_t threads) {
    const Reasons reasons =
        without_gil([&] { return explain(model, data.arrays, count, threads); });
    return std::pair(array_of(reasons.features), array_of(reasons.effects));
  });
  module.def(
      "importance",
      [](const Model& model, const HeldArrays& data, std::size_t threads) {
        return importance_to_json(permutation_importance(model, data.arrays, {.threads = threads}));
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "evaluate",
      [](const Model& model, const HeldArrays& data, std::size_t threads) {
        return evaluate(model, data.arrays, {.threads = threads}).to_json();
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "report",
      [](const Model& model, const HeldArrays& data, std::size_t threads, bool rows) {
        return report_page(model, data.arrays, {{.threads = threads}, rows});
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def("write_file", [](const std::filesystem::path& path, std::string_view text) {
    OutputFile file(path);
    file.write(text);
    file.commit();
  });
  module.def(
      "training_scores",
      [](const Model& model, const HeldArrays& data) {
        return training_scores(model, data.arrays);
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace polytome::python
