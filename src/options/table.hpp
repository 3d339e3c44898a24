#pragma once

#include <span>
#include <variant>

#include "polytome/options.hpp"

namespace polytome {

/// The runs that an option applies to.
enum class Scope {
  any,
  file,        // on a file, not arrays
  reading,     // the same; it says how the file is written, and is not kept in the model
  table,       // that make a new model from a file or a frame
  fresh,       // that make a new model
  validated,   // on a file, that hold rows out
  automatic,   // of the automatic model
  crossed,     // the same, without validation data
  network,     // that make a new network with hidden layers
  linear,      // of softmax regression
  full_batch,  // with the lbfgs optimizer
  minibatch,   // with any other
  momentum,    // with sgd or rmsprop
  sgd,
  adam,
  rmsprop,
  adaptive,  // with adam, adamw or rmsprop
  split      // in minibatches, without validation data
};

struct Range {
  enum class Ends { closed, open_above };

  double low = 0;
  double high = 0;
  Ends ends = Ends::closed;
};

struct OptionRow {
  template <class... Types>
  using MemberOf =
      std::variant<std::vector<std::string> Options::*, std::vector<std::int64_t> Options::*,
                   std::optional<Types> Options::*...>;

  std::string_view name;
  MemberOf<std::string, bool, std::int64_t, double, Scale, ModelKind, Activation, Optimizer,
           Schedule, Effort, ImageFeatures, Device, Precision, DecimalMark, DateOrder>
      member;
  std::string_view group;
  Scope scope;
  std::string_view default_text;
  Range range;
  std::string_view help;
};

/// The one place where options are declared. Parsing, checking, --help, the model's metadata and
/// docs/options.md all come from it.
std::span<const OptionRow> option_table();

}  // namespace polytome
