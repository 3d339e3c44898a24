#include "load/feature_columns.hpp"

#include <map>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {

FeatureColumns::FeatureColumns(const Header& header, std::vector<TableColumn> planned)
    : header_(header), columns_(std::move(planned)), selection_(select_columns(columns_)) {
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    if (!columns_[j].in_texts) number_features_.push_back(j);
    date_orders_.push_back(columns_[j].hint.date_order);
  }
}

FeatureColumns::FeatureColumns(const Header& header, std::span<const std::size_t> features,
                               const ModelParts& model, const ReadOptions& options)
    : FeatureColumns(header, model_columns(header, features, model.encoder)) {
  encoder_ = &model.encoder;
  if (!header.sparse) return;
  const auto base = options.index_base ? options.index_base : model.schema.index_base;
  if (!base) {
    fail(
        "{}: the model was not trained on a LIBSVM file, so give the first feature's index with "
        "`index_base`",
        header.source);
  }
  selection_.index_base = static_cast<std::int32_t>(*base);
}

void FeatureColumns::remark_on_gaps(const Chunk& chunk, Remarks& remarks) const {
  std::map<std::size_t, std::size_t> unreadable;
  for (const auto& [row, slot, text] : chunk.gaps) {
    const std::size_t j = number_features_[slot];
    // A gap is expected if training saw gaps in this column, or if there is no model yet.
    const bool expected =
        encoder_ == nullptr || (!encoder_->columns.empty() && encoder_->columns[j].indicator);
    if (!expected &&
        (encoder_->fills.empty() ||
         (!text.empty() && ++unreadable[j] > std::max<std::size_t>(2, chunk.rows / 2)))) {
      fail("{}: {}, and the model needs numbers there; correct the {}",
           cell_name(header_, chunk.places[row], columns_[j].position),
           text.empty() ? "the value is missing" : quote(text) + " is not a number",
           encoder_->fills.empty() ? "cell" : "column");
    }
    if (!text.empty()) {
      remarks.add(Remarks::Kind::not_a_number, j, chunk.places[row], text);
    } else if (encoder_ == nullptr || !expected) {
      remarks.add(Remarks::Kind::missing, j, chunk.places[row]);
    }
  }
}

void FeatureColumns::remark_on_ranges(const Chunk& chunk, Remarks& remarks) const {
  if (encoder_->lows.empty()) return;
  const auto scan = [&](const auto* values) {
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      for (std::size_t slot = 0; slot < number_features_.size(); ++slot) {
        const std::size_t j = number_features_[slot];
        const double value = values[r * number_features_.size() + slot];
        if (!(value < encoder_->lows[j] || value > encoder_->highs[j])) continue;
        remarks.add(Remarks::Kind::far_off, j, chunk.place(r));
        break;
      }
    }
  };
  std::visit(scan, chunk.numbers.values);
}

}  // namespace polytome
