#pragma once

#include <optional>
#include <string>

#include "counters.hpp"
#include "images/featurizer.hpp"
#include "json_rows.hpp"
#include "polytome/predict.hpp"
#include "settings.hpp"

namespace polytome::server {

/// Turns a request's body into its response, using a loaded model. Many threads may share one.
class ServedModel {
 public:
  explicit ServedModel(const Settings& settings);

  /// Returns the predictions as JSON. Throws a Refusal or another Error for an unusable body.
  [[nodiscard]] std::string predict(std::string_view media_type, std::string_view body,
                                    Tally& tally) const;

  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] const std::string& openapi() const { return openapi_; }

 private:
  void append_row(const Predictions& predictions, std::size_t row, std::string& out) const;
  [[nodiscard]] std::string predict_rows(Reader& reader, std::span<const std::size_t> features,
                                         std::vector<std::string>& warnings, Tally& tally) const;

  Model model_;
  std::size_t most_rows_;
  ReadOptions read_;
  std::optional<JsonRows> json_rows_;  // A model that reads only pictures has none.
  std::optional<Featurizer> featurizer_;
  std::vector<std::string> quoted_classes_;
  std::string description_;
  std::string openapi_;
};

}  // namespace polytome::server
