#include <algorithm>

#include "bindings.hpp"

namespace polytome::python {
namespace {

using namespace nb::literals;

void bind_parts(nb::module_& module) {
  nb::enum_<Activation>(module, "Activation")
      .value("linear", Activation::linear)
      .value("relu", Activation::relu)
      .value("sigmoid", Activation::sigmoid)
      .value("tanh", Activation::tanh)
      .value("selu", Activation::selu);
  nb::enum_<ColumnType>(module, "ColumnType")
      .value("number", ColumnType::number)
      .value("boolean", ColumnType::boolean)
      .value("category", ColumnType::category)
      .value("date", ColumnType::date)
      .value("text", ColumnType::text);
  nb::enum_<Task>(module, "Task")
      .value("multiclass", Task::multiclass)
      .value("binary", Task::binary)
      .value("multilabel", Task::multilabel);
  nb::enum_<Outcome>(module, "Outcome")
      .value("untrained", Outcome::untrained)
      .value("converged", Outcome::converged)
      .value("not_converged", Outcome::not_converged)
      .value("stopped_early", Outcome::stopped_early)
      .value("completed", Outcome::completed)
      .value("interrupted", Outcome::interrupted)
      .value("no_optimum", Outcome::no_optimum);

  nb::class_<Layer>(module, "Layer")
      .def(nb::init<std::size_t, std::size_t, Activation, double, double>())
      .def_ro("inputs", &Layer::inputs)
      .def_ro("units", &Layer::units)
      .def_ro("activation", &Layer::activation)
      .def_ro("dropout", &Layer::dropout)
      .def_ro("l2", &Layer::l2);
  module.def("glorot_parameters", [](std::vector<Layer> layers, std::uint64_t seed) {
    return array_of(random_network(std::move(layers), Initializer::glorot, seed).parameters);
  });

  nb::class_<Member>(module, "Member")
      .def_prop_ro("layers", [](const Member& member) { return member.network().layers; })
      .def_prop_ro("parameters",
                   [](const Member& member) { return array_of(member.network().parameters); })
      .def_prop_ro("outcome", [](const Member& member) { return member.history.outcome; })
      .def_prop_ro("kept_epoch", [](const Member& member) { return member.history.kept_epoch; })
      .def_prop_ro("steps", [](const Member& member) { return member.optimizer.steps; })
      .def("history", [](const Member& member) {
        std::map<std::string, std::vector<double>> columns;
        for (const Epoch& epoch : member.history.epochs) {
          columns["loss"].push_back(epoch.loss);
          columns["accuracy"].push_back(epoch.accuracy);
          if (epoch.validation_loss) columns["val_loss"].push_back(*epoch.validation_loss);
          if (epoch.validation_accuracy)
            columns["val_accuracy"].push_back(*epoch.validation_accuracy);
          if (epoch.learning_rate) columns["learning_rate"].push_back(*epoch.learning_rate);
        }
        return columns;
      });
}

/// Builds a one-network model on unscaled features, with the optimizer state of `earlier`, if any.
Model assemble(Task task, std::vector<std::string> classes, std::vector<std::size_t> shape,
               const std::vector<Layer>& layers, const In<float>& parameters,
               const std::optional<Model>& earlier, bool sparse) {
  const std::size_t features = layers.at(0).inputs;
  Member member{Network{layers, {parameters.data(), parameters.data() + parameters.size()}}};
  if (earlier) member.optimizer = earlier->parts().members[0].optimizer;
  return Model({.task = task,
                .classes = std::move(classes),
                .schema = {.shape = std::move(shape)},
                .encoder = sparse ? Encoder{.sparse = true} : Encoder::identity(features),
                .members = {std::move(member)}});
}

/// Returns the training table's columns in order, used or not, without the targets.
std::vector<std::string> column_names(const Model& model) {
  const Schema& schema = model.parts().schema;
  if (schema.roles.empty()) return schema.feature_names;
  std::vector<std::string> names;
  auto feature = schema.feature_names.begin();
  auto unused = schema.unused_names.begin();
  for (const char role : schema.roles) {
    if (role != Schema::target) names.push_back(role == Schema::feature ? *feature++ : *unused++);
  }
  return names;
}

std::vector<ColumnType> column_types(const Model& model) {
  std::vector<ColumnType> types(model.feature_count());
  std::ranges::transform(model.parts().encoder.columns, types.begin(), &ColumnEncoding::type);
  return types;
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_parts(module);
  const auto bytes_of = [](const Model& model) {
    const std::string bytes = model.to_bytes();
    return nb::bytes(bytes.data(), bytes.size());
  };
  nb::class_<Model> type(module, "Model");
  type.def_static("load", &Model::load, nb::call_guard<nb::gil_scoped_release>())
      .def_static("assemble", assemble, "task"_a, "classes"_a, "shape"_a, "layers"_a,
                  "parameters"_a, "earlier"_a.none(), "sparse"_a)
      .def("save", &Model::save, nb::call_guard<nb::gil_scoped_release>())
      .def("__getstate__", bytes_of)
      .def("__setstate__",
           [](Model& model, const nb::bytes& bytes) {
             new (&model) Model(Model::from_bytes({bytes.c_str(), bytes.size()}));
           })
      .def("on_gpu", [](const Model& model) { return model.on(Device::cuda); })
      .def_prop_ro("is_on_gpu", [](const Model& model) { return model.device() == Device::cuda; })
      .def("annotated",
           [](const Model& model, std::string annotations) {
             ModelParts parts = model.parts();
             parts.annotations = std::move(annotations);
             return Model(std::move(parts));
           })
      .def(
          "export",
          [](const Model& model, const std::filesystem::path& path,
             const std::optional<std::string>& backbone) {
            OutputFile file(path);
            file.write(to_onnx(model, backbone));
            file.commit();
          },
          "path"_a, "backbone"_a.none(), nb::call_guard<nb::gil_scoped_release>())
      .def("to_json", &Model::to_json)
      .def("to_text", &Model::to_text)
      .def("set_thresholds", set_thresholds)
      .def_prop_ro("is_automatic", [](const Model& model) { return !model.parts().shares.empty(); })
      .def_prop_ro("reads_pictures",
                   [](const Model& model) { return model.parts().encoder.image.has_value(); })
      .def_prop_ro("costs", [](const Model& model) { return model.parts().decision.costs; })
      .def_prop_ro("task", &Model::task)
      .def_prop_ro("classes", &Model::classes)
      .def_prop_ro("feature_count", &Model::feature_count)
      .def_prop_ro("logit_count", &Model::logit_count)
      .def_prop_ro("feature_names",
                   [](const Model& model) { return model.parts().schema.feature_names; })
      .def_prop_ro("column_names", column_names)
      .def_prop_ro("column_types", column_types)
      .def_prop_ro("input_names", &Model::input_names)
      .def_prop_ro("reads_text",
                   [](const Model& model) {
                     return std::ranges::any_of(model.parts().encoder.columns,
                                                [](const ColumnEncoding& column) {
                                                  return column.type != ColumnType::number &&
                                                         column.type != ColumnType::boolean;
                                                });
                   })
      .def_prop_ro("options", [](const Model& model) { return model.parts().options; })
      .def_prop_ro("annotations", [](const Model& model) { return model.parts().annotations; })
      .def_prop_ro("member_count", [](const Model& model) { return model.parts().members.size(); })
      .def(
          "member",
          [](const Model& model, std::size_t index) -> const Member& {
            return model.parts().members.at(index);
          },
          nb::rv_policy::reference_internal)
      .def("unscaled_parameters", [](const Model& model, std::size_t member) {
        return array_of(model.unscaled_parameters(member));
      });

  type.def("activations", [](const Model& model, const nb::object& features, std::size_t layer,
                             std::size_t member, std::size_t threads) {
    const LayerIndex index{layer, member};
    if (nb::isinstance<HeldFrame>(features)) {
      const Frame& frame = nb::cast<const HeldFrame&>(features).frame;
      return array_of(without_gil([&] {
                        return predict_frame(model, frame, {.activations = index}, threads);
                      }).activations);
    }
    const auto of_matrix = [&](const auto& matrix) {
      std::vector<float> values(matrix.rows * model.layer(index).units);
      without_gil(
          [&] { model.run(matrix, {.activations = values, .activations_of = index}, threads); });
      return array_of(values);
    };
    return nb::isinstance<HeldSparse>(features)
               ? of_matrix(nb::cast<const HeldSparse&>(features).matrix)
               : of_matrix(matrix_of(nb::cast<Features>(features, false)));
  });
}

}  // namespace polytome::python
