#pragma once

#include "model/member_kind.hpp"

namespace polytome {

/// This kind covers dense networks and softmax regression.
const MemberKind& network_kind();

std::unique_ptr<MemberScorer> make_network_scorer(const Network& network, bool is_sparse);

/// Throws a UsageError unless the layers connect and `copies` of them are within the limits.
/// Returns the number of parameters in one copy.
std::size_t check_layers(std::span<const Layer> layers, std::size_t copies = 1);

}  // namespace polytome
