// The stages of a model, as plain data.
#pragma once

#include <string>
#include <vector>

#include "polytome/encoder.hpp"
#include "polytome/member.hpp"
#include "polytome/validation.hpp"

namespace polytome {

enum class Task {
  multiclass,  ///< One logit per class, under a softmax.
  binary,      ///< One logit, for the second of two classes, under a sigmoid.
  multilabel   ///< One logit per label, each under a sigmoid.
};

/// The model's logits are `scale` times its members' combined ones, plus `biases`.
struct Calibration {
  double scale = 1;
  std::vector<float> biases;  ///< Per logit; empty where the model is not calibrated.
};

/// How classes are chosen. It changes no probability.
struct DecisionRule {
  /// Per logit: added before the largest, or each positive one, is taken. May be empty.
  std::vector<float> offsets;
  /// [true class][predicted class]: if given, the class of least expected cost is taken.
  std::vector<float> costs;
};

/// Everything that a model file holds.
struct ModelParts {
  Task task = Task::multiclass;
  std::vector<std::string> classes;
  Schema schema;
  Encoder encoder;
  std::vector<Member> members;
  /// Per member: its weight in a sum of their logits. If empty, their logits stand side by side.
  std::vector<float> shares;
  Calibration calibration;
  DecisionRule decision;
  Validation validation;
  std::string options = "{}";      ///< The options of training, as a JSON object.
  std::string annotations = "{}";  ///< A JSON object for the caller's own use.
};

}  // namespace polytome
