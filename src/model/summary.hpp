#pragma once

#include <string>

#include "polytome/model.hpp"

namespace polytome {

inline constexpr int format_version = 1;

ModelKind kind_of(const ModelParts& model);

/// "softmax regression", "a relu network 784-25-15-10"
std::string describe_network(const Network& network, Task task);
/// The same for all the members together.
std::string describe_architecture(const ModelParts& model);

/// "1,455 rows, 27 features, 7 classes"
std::string describe_size(const ModelParts& model, std::size_t rows);

/// How training ended, with the scores of the weights that were kept.
std::string describe_outcome(const ModelParts& model);

}  // namespace polytome
