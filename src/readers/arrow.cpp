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
  ArrowReader(ArrowArrayStream* stream, std::string source, const ReadOptions& options)
      : stream_(stream) {
    header_.source = std::move(source);
    if (stream == nullptr || stream->release == nullptr) fail("the Arrow stream was already read");
    read_schema();
    next_batch();
    find_hints(options);
  }

  void select(const Selection& selection) override {
    Reader::select(selection);
    for (const auto& columns : {selection.numbers, selection.texts}) {
      for (const std::size_t j : columns) {
        if (columns_[j].kind() != Kind::unsupported) continue;
        fail("{}: column {} has the Arrow type {}, which cannot be read; convert or drop it",
             header_.source, quote(header_.columns[j]), quote(columns_[j].format()));
      }
    }
  }

  bool fetch(Chunk& chunk) override {
    if (batch_ && taken_ == rows_in_batch()) next_batch();
    if (!batch_) return false;
    const std::size_t most = std::max(least_chunk_rows, chunk_bytes / 8 / columns_.size());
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
      const std::string_view cell = columns_[j].text(*batch.children[j], first + r, spelled);
      return cell.data() == spelled.data() ? chunk.hold(cell) : cell;
    };
    const std::vector<std::size_t>& numbers = selection_.numbers;
    for (std::size_t slot = 0; slot < numbers.size(); ++slot) {
      const ArrowColumn& column = columns_[numbers[slot]];
      const ArrowArray& array = *batch.children[numbers[slot]];
      for (std::size_t r = 0; r < chunk.rows; ++r) {
        chunk.doubles[r * numbers.size() + slot] =
            column.holds_numbers() ? column.number(array, first + r) : 0;
      }
    }
    check_numbers(chunk);
    for (std::size_t slot = 0; slot < numbers.size(); ++slot) {
      if (columns_[numbers[slot]].holds_numbers()) continue;
      for (std::size_t r = 0; r < chunk.rows; ++r)
        put_number(chunk, r, slot, text(r, numbers[slot]));
    }
    for (std::size_t i = 0; i < chunk.views.size(); ++i) {
      chunk.views[i] = text(i / chunk.text_slots, selection_.texts[i % chunk.text_slots]);
    }
  }

 private:
  void check(int status) const {
    if (status == 0) return;
    const char* message = stream_->get_last_error(stream_);
    fail("the Arrow stream failed: {}", printable(message != nullptr ? message : "", 500));
  }

  [[nodiscard]] std::size_t rows_in_batch() const { return batch_->length; }

  void read_schema() {
    const auto schema = released_when_done<ArrowSchema>();
    check(stream_->get_schema(stream_, schema.get()));
    const auto count = static_cast<std::size_t>(schema->n_children);
    if (std::string_view(schema->format) != "+s" || count == 0 || count > limits::columns) {
      fail("{} must be a table of 1 to {} columns", header_.source, with_commas(limits::columns));
    }
    std::unordered_set<std::string> seen;
    for (const ArrowSchema* child : std::span(schema->children, count)) {
      columns_.emplace_back(*child);
      header_.columns.push_back(composed(child->name != nullptr ? child->name : ""));
      if (!seen.insert(header_.columns.back()).second) {
        fail("{}: two columns are named {}; rename one", header_.source, quote(child->name));
      }
    }
  }

  /// Leaves `batch_` empty at the end of the stream.
  void next_batch() {
    taken_ = 0;
    do {
      batch_ = released_when_done<ArrowArray>();
      check(stream_->get_next(stream_, batch_.get()));
      if (batch_->release == nullptr) batch_.reset();
    } while (batch_ && batch_->length == 0);
  }

  void find_hints(const ReadOptions& options) {
    std::vector<Survey> surveys(columns_.size());
    const std::size_t rows = batch_ ? std::min<std::size_t>(rows_in_batch(), 1000) : 0;
    std::string spelled;
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      for (std::size_t r = 0; r < rows && columns_[j].kind() == Kind::string; ++r) {
        surveys[j].add(columns_[j].text(*batch_->children[j], batch_->offset + r, spelled));
      }
    }
    settle_notation(surveys, ',', options, header_);
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      ColumnHint& hint = header_.hints[j];
      hint.numeric = columns_[j].holds_numbers();
      hint.boolean = columns_[j].kind() == Kind::boolean;
      if (columns_[j].kind() == Kind::dictionary) hint.type = ColumnType::category;
      if (columns_[j].kind() == Kind::date) hint.type = ColumnType::date;
    }
  }

  ArrowArrayStream* stream_;
  std::vector<ArrowColumn> columns_;
  std::shared_ptr<ArrowArray> batch_;
  std::size_t taken_ = 0;  // of the batch's rows
  std::size_t fetched_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_arrow(ArrowArrayStream* stream, std::string source,
                                   const ReadOptions& options) {
  return std::make_unique<ArrowReader>(stream, std::move(source), options);
}

}  // namespace polytome
