#pragma once

#include <span>
#include <variant>

#include "polytome/options.hpp"

namespace polytome {

/// A scope says which runs an option applies to.
enum class Scope {
  any,
  file,        // The data is a file, not arrays.
  reading,     // The data is a file. The option describes its format and is not saved.
  table,       // The run makes a new model from a file or a frame.
  fresh,       // The run makes a new model.
  validated,   // The run holds out rows of a file for validation.
  automatic,   // The model is automatic.
  crossed,     // The model is automatic, and there is no separate validation data.
  network,     // The run makes a new network with hidden layers.
  linear,      // The model is softmax regression.
  full_batch,  // The optimizer is lbfgs.
  minibatch,   // The optimizer is any but lbfgs.
  momentum,    // The optimizer is sgd or rmsprop.
  sgd,
  adam,
  rmsprop,
  adaptive,  // The optimizer is adam, adamw or rmsprop.
  split      // Training uses minibatches, and there is no separate validation data.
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

/// Every option is declared in this table. Parsing, checking, --help, the model's metadata and
/// docs/options.md all come from it.
std::span<const OptionRow> option_table();

}  // namespace polytome
