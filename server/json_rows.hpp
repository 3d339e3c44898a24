#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>

#include "polytome/model.hpp"
#include "readers/reader.hpp"

namespace polytome::server {

/// Reads {"rows": [row, ...]} for one model. A row is an object of columns by name, a list of all
/// the features in order or, for a model of a sparse matrix, an object of values by index.
class JsonRows {
 public:
  explicit JsonRows(const ModelParts& model);

  /// Returns a reader whose columns are the model's features, in order. Throws a Refusal.
  [[nodiscard]] std::unique_ptr<Reader> open(std::string_view text, std::size_t most_rows) const;

 private:
  class Parser;

  const ModelParts& model_;
  Header header_;
  std::unordered_map<std::string, std::size_t> features_;  // It maps a name to its index.
};

}  // namespace polytome::server
