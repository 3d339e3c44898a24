#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "polytome/model.hpp"
#include "polytome/options.hpp"

namespace polytome {

std::uint64_t member_seed(const Options& options, std::size_t member);

/// Returns the untrained networks that resolved options describe.
std::vector<Member> new_members(const Options& options, Task task, std::size_t features,
                                std::size_t outputs);

/// Zeroes the first weights of inputs that are zero in every row. Training would leave them
/// random, and a later row that had such an input would get a random answer.
void silence_idle_inputs(const Dataset& data, Rows rows, std::span<const double> mean_squares,
                         Network& network);

/// Lets a model of a sparse matrix learn from features that its training never saw.
void restore_every_feature(ModelParts& model);

/// Gives a model of one network an output for each of `classes` that follows its own. Each starts
/// with the mean of the others' logits.
void add_classes(const std::vector<std::string>& classes, ModelParts& model);

/// Returns the logits that give each class its rate in these rows.
std::vector<float> class_rate_logits(const Dataset& data, Rows rows, Head head, std::size_t outputs,
                                     bool for_linear);

/// Sets the last biases so that the network starts near the classes' rates, not near even odds.
void start_at_class_rates(const Dataset& data, Rows rows, Head head, Network& network);

}  // namespace polytome
