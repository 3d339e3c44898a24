#include "json_rows.hpp"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "refusal.hpp"

namespace polytome::server {

/// Takes the parser's events, and then hands out the rows. Depth 1 is inside the whole object, 2
/// inside the list of rows, and 3 inside a row.
class JsonRows::Parser final : public Reader {
 public:
  Parser(const JsonRows& format, std::size_t most_rows)
      : format_(format),
        most_rows_(most_rows),
        features_(format.model_.schema.feature_count()),
        last_rows_(format.header_.columns.size()) {
    header_ = format.header_;
  }

  bool null() { return add(NAN, ""); }
  bool boolean(bool value) { return add(value ? 1 : 0, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) {
    return add(static_cast<double>(value), fmt::format_int(value).c_str());
  }
  bool number_unsigned(std::uint64_t value) {
    return add(static_cast<double>(value), fmt::format_int(value).c_str());
  }
  bool number_float(double value, const std::string& text) { return add(value, text); }
  bool string(const std::string& text) { return add(NAN, trimmed(text)); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return descend(false); }
  bool start_array(std::size_t /*size*/) { return descend(true); }
  bool end_object() { return ascend(); }
  bool end_array() { return ascend(); }

  bool key(const std::string& name) {
    if (depth_ == 1) in_rows_ = name == "rows";
    if (depth_ == 3 && in_rows_) feature_ = feature_named(name);
    return true;
  }

  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const std::exception& error) {
    const std::string_view message = error.what();
    throw Refusal(400, "the body is not JSON:{}",
                  printable(message.substr(message.find(']') + 1), 200));
  }

  /// Refuses a body that lacks "rows" or a column. Call it after the last event.
  void check_complete() const {
    if (!has_rows_) refuse_shape();
    std::vector<std::string> absent;
    for (std::size_t j = 0; j < last_rows_.size() && rows() > 0 && !has_lists_; ++j) {
      if (last_rows_[j] == 0) absent.push_back(header_.columns[j]);
    }
    if (!absent.empty())
      throw Refusal(422, "no row has {}, which the model reads; give null for a missing value",
                    quote_some(absent));
  }

  bool fetch(Chunk& chunk) override {
    chunk.rows = std::min(rows() - fetched_,
                          std::max(least_chunk_rows, chunk_bytes / 8 / (last_rows_.size() + 1)));
    chunk.offsets = {fetched_};
    number_rows(chunk, fetched_);
    return chunk.rows > 0;
  }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    if (header_.sparse) return decode_sparse(chunk);
    const Cell absent{.number = NAN};
    std::vector<const Cell*> by_feature;
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      by_feature.assign(features_, &absent);
      for (const Cell& cell : cells_of(chunk.offsets[0] + r)) by_feature[cell.feature] = &cell;
      for (std::size_t slot = 0; slot < selection_.numbers.size(); ++slot) {
        const Cell& cell = *by_feature[selection_.numbers[slot]];
        chunk.doubles[r * selection_.numbers.size() + slot] = cell.number;
        if (!(std::abs(cell.number) <= limits::magnitude))
          put_number(chunk, r, slot, text_of(cell));
      }
      for (std::size_t slot = 0; slot < chunk.text_slots; ++slot)
        chunk.views[r * chunk.text_slots + slot] = text_of(*by_feature[selection_.texts[slot]]);
    }
  }

 private:
  static constexpr std::size_t ignored = -1;

  struct Cell {
    std::uint32_t feature = 0;
    std::uint32_t text_start = 0;
    std::uint32_t text_size = 0;
    double number = 0;  // The number is NaN unless the JSON value is a number or a boolean.
  };

  [[noreturn]] static void refuse_shape() {
    throw Refusal(422, R"(the body must be like {{"rows": [{{"column": value}}]}})");
  }

  [[nodiscard]] std::size_t rows() const { return row_starts_.size() - 1; }
  [[nodiscard]] std::span<const Cell> cells_of(std::size_t row) const {
    return std::span(cells_).subspan(row_starts_[row], row_starts_[row + 1] - row_starts_[row]);
  }
  [[nodiscard]] std::string_view text_of(const Cell& cell) const {
    return std::string_view(texts_).substr(cell.text_start, cell.text_size);
  }

  std::size_t feature_named(const std::string& name) {
    const Schema& schema = format_.model_.schema;
    if (header_.sparse) {
      std::int64_t index = -1;
      const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
      index -= schema.index_base.value_or(0);
      if (index < 0 || std::cmp_greater(index, limits::feature_index) ||
          end != name.data() + name.size())
        throw Refusal(422, "row {}: {} is not a feature's index, counted from {}", rows() + 1,
                      quote(name), schema.index_base.value_or(0));
      return index;
    }
    if (schema.feature_names.empty())
      throw Refusal(422, "the model's features have no names; give each row as a list of {}",
                    count_of(features_, "number"));
    auto found = format_.features_.find(name);
    if (found == format_.features_.end()) found = format_.features_.find(composed(name));
    if (found == format_.features_.end()) return ignored;
    if (std::exchange(last_rows_[found->second], rows() + 1) == rows() + 1)
      throw Refusal(422, "row {} has {} twice", rows() + 1, quote(name));
    return found->second;
  }

  bool descend(bool is_list) {
    if (++depth_ > limits::json_depth)
      throw Refusal(400, "JSON is nested more than {} deep", limits::json_depth);
    if (depth_ == 1 && is_list) refuse_shape();
    if (!in_rows_) return true;
    if (depth_ == 2 && (!is_list || std::exchange(has_rows_, true))) refuse_shape();
    if (depth_ == 3) {
      if (rows() == most_rows_)
        throw Refusal(413, "a request may have at most {}", count_of(most_rows_, "row"));
      by_position_ = is_list;
      has_lists_ = has_lists_ || is_list;
      feature_ = 0;
    }
    if (depth_ > 3 && (by_position_ ? !is_list : feature_ != ignored))
      throw Refusal(422, "row {}: a value must be a number, a string, a boolean or null",
                    rows() + 1);
    return true;
  }

  bool ascend() {
    if (depth_-- != 3 || !in_rows_) return true;
    if (by_position_ && feature_ != features_)
      throw Refusal(422, "row {} has {}, but the model reads {}", rows() + 1,
                    count_of(feature_, "value"), features_);
    row_starts_.push_back(cells_.size());
    return true;
  }

  bool add(double number, std::string_view text) {
    if (depth_ == 0 || (in_rows_ && depth_ < 3)) refuse_shape();
    if (!in_rows_ || feature_ == ignored) return true;
    if (!by_position_ || feature_ < features_) {
      cells_.push_back({static_cast<std::uint32_t>(feature_),
                        static_cast<std::uint32_t>(texts_.size()),
                        static_cast<std::uint32_t>(text.size()), number});
      texts_ += text;
    }
    feature_ += by_position_ ? 1 : 0;
    return true;
  }

  void decode_sparse(Chunk& chunk) const {
    chunk.entries.clear();
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      for (const Cell& cell : cells_of(chunk.offsets[0] + r)) {
        if (!(std::abs(cell.number) <= limits::magnitude))
          throw Refusal(422, "row {}: {} is not a finite number", chunk.places[r],
                        quote(text_of(cell)));
        if (cell.number != 0) chunk.entries.add(cell.feature, static_cast<float>(cell.number));
      }
      chunk.entries.end_row();
    }
    chunk.sparse = chunk.entries.view(limits::feature_index + 1);
  }

  const JsonRows& format_;
  std::size_t most_rows_;
  std::size_t features_;
  std::vector<std::size_t> last_rows_;  // Each named feature's last row is counted from 1.
  std::vector<Cell> cells_;
  std::string texts_;
  std::vector<std::size_t> row_starts_{0};
  int depth_ = 0;
  bool in_rows_ = false;
  bool has_rows_ = false;
  bool by_position_ = false;
  bool has_lists_ = false;
  std::size_t feature_ = 0;  // The next value belongs to this feature.
  std::size_t fetched_ = 0;
};

JsonRows::JsonRows(const ModelParts& model) : model_(model), header_{.source = "the request"} {
  header_.sparse = model.encoder.sparse && model.encoder.columns.empty();
  if (!header_.sparse) header_.number_columns(model.schema.feature_count());
  for (const std::string& name : model.schema.feature_names) {
    header_.columns.at(features_.size()) = name;
    features_.emplace(name, features_.size());
  }
}

std::unique_ptr<Reader> JsonRows::open(std::string_view text, std::size_t most_rows) const {
  auto parser = std::make_unique<Parser>(*this, most_rows);
  nlohmann::json::sax_parse(text, parser.get());
  parser->check_complete();
  return parser;
}

}  // namespace polytome::server
