#include "readers/arrow.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/survey.hpp"
#include "readers/arrow_column.hpp"

namespace polytome {
namespace {

using Kind = ArrowColumn::Kind;

template <class T>
std::shared_ptr<T> released_when_done() {
  return {new T{}, [](T* structure) {
            if (structure->release != nullptr) structure->release(structure);
            delete structure;
          }};
}

class ArrowReader final : public Reader {
 public:
  ArrowReader(std::shared_ptr<ArrowArrayStream> stream, std::string source,
              const ReadOptions& options)
      : stream_(std::move(stream)) {
    header_.source = std::move(source);
    if (stream_ == nullptr || stream_->release == nullptr)
      fail("the Arrow stream was already read");
    const std::vector<std::string> names = read_schema();
    next_batch();
    name_columns(names);
    find_hints(options);
  }

  void select(const Selection& selection) override {
    Reader::select(selection);
    for (const auto& columns : {selection.numbers, selection.texts}) {
      for (const std::size_t j : columns) {
        if (field_of(j).kind() != Kind::unsupported) continue;
        fail("{}: column {} has the Arrow type {}, which cannot be read; convert or drop it",
             header_.source, quote(header_.columns[j]), quote(field_of(j).format()));
      }
    }
  }

  bool fetch(Chunk& chunk) override {
    if (batch_ && taken_ == rows_in_batch()) next_batch();
    if (!batch_) return false;
    const std::size_t most = std::max(least_chunk_rows, chunk_bytes / 8 / places_.size());
    chunk.rows = std::min(rows_in_batch() - taken_, most);
    chunk.owner = batch_;
    chunk.offsets = {batch_->offset + taken_};
    taken_ += chunk.rows;
    number_rows(chunk, fetched_);
    return true;
  }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    const auto& batch = *static_cast<const ArrowArray*>(chunk.owner.get());
    const std::size_t first = chunk.offsets[0];
    std::string spelled;
    const auto text = [&](std::size_t r, std::size_t j) {
      const ArrowArray& array = *batch.children[places_[j].field];
      double value = 0;
      if (field_of(j).kind() == Kind::list) read_items(chunk, r, j, {&value, 1});
      const std::string_view cell = field_of(j).kind() == Kind::list
                                        ? spelled = spell_number(value)
                                        : field_of(j).text(array, first + r, spelled);
      return cell.data() == spelled.data() ? chunk.hold(cell) : cell;
    };
    const std::vector<std::size_t>& numbers = selection_.numbers;
    for (std::size_t slot = 0, run = 1; slot < numbers.size(); slot += std::exchange(run, 1)) {
      const std::size_t j = numbers[slot];
      const ArrowColumn& field = field_of(j);
      const ArrowArray& array = *batch.children[places_[j].field];
      while (slot + run < numbers.size() && numbers[slot + run] == j + run &&
             places_[j + run].field == places_[j].field)
        ++run;
      for (std::size_t r = 0; r < chunk.rows; ++r) {
        double* out = &chunk.doubles[r * numbers.size() + slot];
        *out = field.holds_numbers() ? field.number(array, first + r) : 0;
        if (field.kind() == Kind::list) read_items(chunk, r, j, {out, run});
      }
    }
    check_numbers(chunk);
    for (std::size_t slot = 0; slot < numbers.size(); ++slot) {
      if (header_.hints[numbers[slot]].numeric) continue;
      for (std::size_t r = 0; r < chunk.rows; ++r)
        put_number(chunk, r, slot, text(r, numbers[slot]));
    }
    for (std::size_t i = 0; i < chunk.views.size(); ++i) {
      chunk.views[i] = text(i / chunk.text_slots, selection_.texts[i % chunk.text_slots]);
    }
  }

 private:
  /// Locates a column in the Arrow fields. A list of numbers has one column for each item.
  struct Place {
    std::size_t field;
    std::size_t item;
  };

  [[nodiscard]] const ArrowColumn& field_of(std::size_t column) const {
    return fields_[places_[column].field];
  }

  /// Reads the items of the list in row `r`, starting with the item that `column` stands for.
  void read_items(const Chunk& chunk, std::size_t r, std::size_t column,
                  std::span<double> out) const {
    const auto [field, item] = places_[column];
    const ArrowArray& array = *static_cast<const ArrowArray*>(chunk.owner.get())->children[field];
    const std::size_t length = fields_[field].length(array, chunk.offsets[0] + r);
    if (length == 0) return static_cast<void>(std::ranges::fill(out, NAN));
    if (length != widths_[field]) {
      fail("{}: the list has {}, but earlier ones have {}; all must have one length",
           cell_name(header_, chunk.places[r], column), count_of(length, "value"), widths_[field]);
    }
    fields_[field].items(array, chunk.offsets[0] + r, item, out);
  }

  void check(int status) const {
    if (status == 0) return;
    const char* message = stream_->get_last_error(stream_.get());
    fail("cannot read {}: the Arrow stream failed: {}", header_.source,
         printable(message != nullptr ? message : "", 500));
  }

  [[nodiscard]] std::size_t rows_in_batch() const { return batch_->length; }

  /// Returns the fields' names.
  std::vector<std::string> read_schema() {
    const auto schema = released_when_done<ArrowSchema>();
    check(stream_->get_schema(stream_.get(), schema.get()));
    const auto count = static_cast<std::size_t>(schema->n_children);
    if (std::string_view(schema->format) != "+s" || count == 0 || count > limits::columns) {
      fail("{} must be a table of 1 to {} columns", header_.source, with_commas(limits::columns));
    }
    std::vector<std::string> names;
    for (const ArrowSchema* child : std::span(schema->children, count)) {
      fields_.emplace_back(*child);
      names.push_back(composed(child->name != nullptr ? child->name : ""));
      // pandas saves its index as a field of this name.
      if (names.back().starts_with("__index_level_")) names.back().clear();
    }
    return names;
  }

  void name_columns(const std::vector<std::string>& names) {
    std::unordered_set<std::string> seen;
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      const bool is_list = fields_[field].kind() == Kind::list;
      std::size_t width = 0;
      for (std::size_t r = 0; is_list && batch_ && width == 0 && r < rows_in_batch(); ++r)
        width = fields_[field].length(*batch_->children[field], batch_->offset + r);
      widths_.push_back(std::max<std::size_t>(width, 1));
      if (places_.size() + width > limits::columns)
        fail("{} has more than {} columns", header_.source, with_commas(limits::columns));
      for (std::size_t item = 0; item < widths_.back(); ++item) {
        places_.push_back({field, item});
        const std::string& name = header_.columns.emplace_back(
            is_list ? fmt::format("{}[{}]", names[field], item) : names[field]);
        if (!seen.insert(name).second && !name.empty())
          fail("{}: two columns are named {}; rename one", header_.source, quote(name));
      }
    }
  }

  /// Leaves `batch_` empty at the end of the stream.
  void next_batch() {
    taken_ = 0;
    do {
      batch_ = released_when_done<ArrowArray>();
      check(stream_->get_next(stream_.get(), batch_.get()));
      if (batch_->release == nullptr) batch_.reset();
    } while (batch_ && batch_->length == 0);
  }

  void find_hints(const ReadOptions& options) {
    std::vector<Survey> surveys(places_.size());
    const std::size_t rows = batch_ ? std::min<std::size_t>(rows_in_batch(), 1000) : 0;
    std::string spelled;
    for (std::size_t j = 0; j < places_.size(); ++j) {
      for (std::size_t r = 0; r < rows && field_of(j).kind() == Kind::string; ++r) {
        surveys[j].add(
            field_of(j).text(*batch_->children[places_[j].field], batch_->offset + r, spelled));
      }
    }
    settle_notation(surveys, ',', options, header_);
    for (std::size_t j = 0; j < places_.size(); ++j) {
      ColumnHint& hint = header_.hints[j];
      hint.numeric = field_of(j).holds_numbers() || field_of(j).kind() == Kind::list;
      hint.boolean = field_of(j).kind() == Kind::boolean;
      if (field_of(j).kind() == Kind::dictionary) hint.type = ColumnType::category;
      if (field_of(j).kind() == Kind::date) hint.type = ColumnType::date;
    }
  }

  std::shared_ptr<ArrowArrayStream> stream_;
  std::vector<ArrowColumn> fields_;
  std::vector<Place> places_;        // Each column has one.
  std::vector<std::size_t> widths_;  // Each field spans this many columns.
  std::shared_ptr<ArrowArray> batch_;
  std::size_t taken_ = 0;  // This many of the batch's rows have been fetched.
  std::size_t fetched_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_arrow(ArrowArrayStream* stream, std::string source,
                                   const ReadOptions& options) {
  const std::shared_ptr<ArrowArrayStream> borrowed(std::shared_ptr<void>(), stream);
  return std::make_unique<ArrowReader>(borrowed, std::move(source), options);
}

std::unique_ptr<Reader> open_arrow(const std::function<void(ArrowArrayStream*)>& open,
                                   std::string source, const ReadOptions& options) {
  const auto stream = released_when_done<ArrowArrayStream>();
  open(stream.get());
  return std::make_unique<ArrowReader>(stream, std::move(source), options);
}

}  // namespace polytome
