#include "encode/date.hpp"

#include <cmath>
#include <numbers>

#include "data/dates.hpp"
#include "data/numbers.hpp"
#include "encode/number.hpp"

namespace polytome {
namespace {

constexpr std::array date_inputs{".time",     ".year_sin", ".year_cos", ".week_sin",
                                 ".week_cos", ".day_sin",  ".day_cos",  ".weekend"};

class DateEncoder final : public ColumnEncoder {
 public:
  DateEncoder(const ColumnEncoding& encoding, NumberScaling scaling)
      : encoding_(encoding), scaling_(scaling) {}

  void apply(const InputCell& cell, InputRow inputs) const override {
    const auto& orders = cell.source.date_orders;
    const auto shown = orders.empty() ? std::nullopt : orders[cell.feature];
    const double seconds =
        date_seconds(cell.text(), shown ? shown : encoding_.date_order,
                     {cell.source.name, cell.cells.place(cell.row), cell.column});
    if (std::isnan(seconds)) return put_gap(cell, inputs);
    std::size_t input = 0;
    inputs.put(input++, (seconds - scaling_.center) * scaling_.scale);
    const double days = seconds / 86'400;
    for (const double period : date_periods) {
      const double angle = 2 * std::numbers::pi * (days / period - std::floor(days / period));
      inputs.put(input++, std::sin(angle));
      inputs.put(input++, std::cos(angle));
    }
    const double since_thursday = days - 7 * std::floor(days / 7);
    inputs.put(input, since_thursday >= 2 && since_thursday < 4 ? 1 : 0);
  }

 private:
  /// The other inputs stay 0, which is the mean time at no place in any cycle.
  void put_gap(const InputCell& cell, InputRow inputs) const {
    if (!is_missing(cell.text())) {
      cell.remark(Remarks::Kind::not_a_date);
    } else if (!encoding_.indicator) {
      cell.remark(Remarks::Kind::missing);
    }
    if (encoding_.indicator) inputs.put(date_inputs.size(), 1);
  }

  const ColumnEncoding& encoding_;
  NumberScaling scaling_;
};

class DateKind final : public ColumnKind {
 public:
  NumberScaling fit(const TrainingColumn& data, ColumnEncoding& encoding) const override {
    const auto& [table, column, of_numbers, plan, pool] = data;
    std::vector<double> seconds(table.rows);
    for (const std::size_t row : plan.rows) {
      seconds[row] = date_seconds(table.texts[column.slot][row], column.hint.date_order,
                                  {table.source, table.places[row], column.name});
    }
    const ColumnMoments moments =
        column_moments({seconds.data(), table.rows, 1}, {}, plan.rows, plan.weights, pool);
    encoding.indicator = moments.has_gaps[0];
    encoding.date_order = column.hint.date_order;
    // Seconds since 1970 are no scale that a user chose, so they are always standardized.
    return scaling_for(moments, 0, {.scales = true});
  }

  void refit(const ColumnEncoding& encoding, std::size_t first, FoldFitter& fold) const override {
    fold.standardize(first,
                     encoding.indicator ? std::optional(first + date_inputs.size()) : std::nullopt);
  }

  [[nodiscard]] bool is_valid(const ColumnEncoding& encoding) const override {
    return number_kind().is_valid(encoding);
  }

  [[nodiscard]] std::size_t input_count(const ColumnEncoding& encoding) const override {
    return date_inputs.size() + number_kind().input_count(encoding);
  }

  [[nodiscard]] std::vector<std::string> input_names(
      const ColumnEncoding& encoding) const override {
    std::vector<std::string> names(std::from_range, date_inputs);
    names.append_range(number_kind().input_names(encoding));
    return names;
  }

  [[nodiscard]] std::unique_ptr<ColumnEncoder> encoder(const ColumnEncoding& encoding,
                                                       NumberScaling scaling) const override {
    return std::make_unique<DateEncoder>(encoding, scaling);
  }
};

}  // namespace

const ColumnKind& date_kind() {
  static const DateKind kind;
  return kind;
}

}  // namespace polytome
