// This header defines the stages of a model as plain data.
#pragma once

#include <string>
#include <vector>

#include "polytome/encoder.hpp"
#include "polytome/member.hpp"
#include "polytome/validation.hpp"

namespace polytome {

enum class Task {
  multiclass,  ///< Each class has a logit, under a softmax.
  binary,      ///< The second of two classes has the only logit, under a sigmoid.
  multilabel   ///< Each label has a logit, under its own sigmoid.
};

/// The model's logits are `scale` times its members' combined ones, plus `biases`.
struct Calibration {
  double scale = 1;
  std::vector<float> biases;  ///< Each logit has one, unless the model is not calibrated.
};

/// A decision rule chooses classes. It changes no probability.
struct DecisionRule {
  /// Any offsets are added to the logits before the largest, or each positive one, is chosen.
  std::vector<float> offsets;
  /// Costs are [true class][predicted class]. If given, the least expected cost decides.
  std::vector<float> costs;
};

/// Holds everything that a model file stores.
struct ModelParts {
  Task task = Task::multiclass;
  std::vector<std::string> classes;
  Schema schema;
  Encoder encoder;
  std::vector<Member> members;
  /// These blend weights multiply the members' logits. Without them, the logits are concatenated.
  std::vector<float> shares;
  Calibration calibration;
  DecisionRule decision;
  Validation validation;
  std::vector<Caveat> caveats;
  std::string options = "{}";      ///< This JSON object holds the training options.
  std::string annotations = "{}";  ///< This JSON object is for the caller's own use.
};

}  // namespace polytome
