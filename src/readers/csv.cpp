#include "readers/csv.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "readers/csv_layout.hpp"
#include "readers/plain_number.hpp"

namespace polytome {
namespace {

class CsvReader final : public Reader {
 public:
  CsvReader(InputFile file, CsvLayout layout)
      : dialect_(layout.dialect),
        records_(std::move(file), dialect_, layout.first_line, std::move(layout.header_record)) {
    header_ = std::move(layout.header);
  }

  void select(const Selection& selection) override {
    Reader::select(selection);
    plans_.resize(header_.columns.size());
    for (std::uint32_t slot = 0; slot < selection.numbers.size(); ++slot) {
      Plan& plan = plans_[selection.numbers[slot]];
      const auto decimal = header_.hints[selection.numbers[slot]].decimal;
      plan.number = slot;
      plan.whole = header_.hints[selection.numbers[slot]].whole;
      if (decimal == DecimalMark::point) plan.mark = '.';
      if (decimal == DecimalMark::comma && dialect_.delimiter != ',') plan.mark = ',';
    }
    for (std::uint32_t slot = 0; slot < selection.texts.size(); ++slot) {
      Plan& plan = plans_[selection.texts[slot]];
      if (plan.text != unused) copies_.emplace_back(plan.text, slot);
      plan.text = slot;
      plan.bare_na_is_blank = header_.hints[selection.texts[slot]].quoted &&
                              slot - selection.first_label < selection.labels;
    }
    std::ranges::reverse(copies_);
  }

  bool fetch(Chunk& chunk) override { return records_.next(chunk, least_chunk_rows, chunk_bytes); }

  void decode(Chunk& chunk) const override {
    chunk.prepare(selection_);
    chunk.bytes.extend(number_overrun);
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      decode_row(chunk, r);
      std::string_view* texts = chunk.views.data() + r * chunk.text_slots;
      for (const auto& [to, from] : copies_) texts[to] = texts[from];
    }
  }

 private:
  static constexpr std::uint32_t unused = -1;

  /// A plan says how one column's cells are parsed, and which slots they go to.
  struct Plan {
    std::uint32_t number = unused;
    std::uint32_t text = unused;
    char mark = '\n';  // No number contains '\n', so by default decimals take the slow path.
    bool whole = false;
    bool bare_na_is_blank = false;
  };

  void decode_row(Chunk& chunk, std::size_t r) const {
    char* cursor = &chunk.bytes[chunk.offsets[2 * r]];
    const char* end = &chunk.bytes[chunk.offsets[2 * r + 1]];
    const char delimiter = dialect_.delimiter;
    double* numbers = chunk.doubles.data() + r * chunk.numbers.columns;
    for (const Plan& plan : plans_) {
      if (cursor > end) {
        if (!dialect_.from_sheet) fail_ragged(chunk.places[r], &plan - plans_.data());
        put_cell(chunk, r, plan, "");
        continue;
      }
      const bool done =
          plan.number != unused && plan.text == unused &&
          ((plan.whole && read_count(cursor, delimiter, numbers[plan.number])) ||
           read_plain_number(cursor, end, delimiter, plan.mark, numbers[plan.number]));
      if (!done) {
        const bool bare = plan.bare_na_is_blank && !is_quoted(cursor, end);
        const std::string_view cell = next_cell(cursor, end, delimiter);
        put_cell(chunk, r, plan, bare && cell == "NA" ? "" : cell);
      }
      ++cursor;
    }
    // Empty cells past the last column do no harm.
    bool spills = false;
    std::size_t cells = plans_.size();
    for (; cursor <= end; ++cursor, ++cells) spills |= !next_cell(cursor, end, delimiter).empty();
    if (spills) fail_ragged(chunk.places[r], cells);
  }

  void put_cell(Chunk& chunk, std::size_t r, const Plan& plan, std::string_view cell) const {
    if (plan.number != unused) put_number(chunk, r, plan.number, cell);
    if (plan.text == unused) return;
    if (!is_utf8(cell)) {
      refuse_encoding(cell_name(header_, chunk.places[r], selection_.texts[plan.text]), cell);
    }
    chunk.views[r * chunk.text_slots + plan.text] = cell;
  }

  [[noreturn]] void fail_ragged(std::size_t place, std::size_t cells) const {
    fail(
        "{}, row {}: {}, but the {} has {}; {}", header_.source, place, count_of(cells, "cell"),
        header_.named ? "header" : "first row", plans_.size(),
        cells < plans_.size() || dialect_.from_sheet
            ? "complete or remove the row"
            : fmt::format("put quotes around text that holds {}", quote({&dialect_.delimiter, 1})));
  }

  Dialect dialect_;
  RecordSplitter records_;
  std::vector<Plan> plans_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> copies_;  // These are (to, from) text slots.
};

}  // namespace

std::unique_ptr<Reader> open_csv(InputFile file, const ReadRequest& request, bool from_sheet) {
  CsvLayout layout = find_layout(file, request, from_sheet);
  return std::make_unique<CsvReader>(std::move(file), std::move(layout));
}

}  // namespace polytome
