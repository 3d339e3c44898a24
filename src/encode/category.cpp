#include "encode/category.hpp"

#include <algorithm>
#include <map>

#include "base/packing.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

/// With more categories than this, one that occurs in a single row is encoded as unknown.
constexpr std::size_t few_categories = 64;

class Categories final : public Vocabulary {
 public:
  explicit Categories(std::string name) : name_(std::move(name)) {}

  void count(const CountedCells& cells, ThreadPool& /*pool*/) override {
    std::unordered_map<std::string_view, double> by_spelling;
    for (const auto& [text, copies] : std::views::zip(cells.texts, cells.copies))
      by_spelling[text] += copies;
    for (const auto& [spelling, rows] : by_spelling) counts_[canonical_category(spelling)] += rows;
  }

  void limit_to(std::size_t most) override {
    if (counts_.size() <= most) return;
    const double median = median_count(counts_ | std::views::values);
    std::erase_if(counts_, [&](const auto& entry) { return entry.second <= median; });
  }

  void sum_over(Group& group) override {
    std::string own;
    for (const auto& [category, rows] : std::exchange(counts_, {})) {
      pack(own, category.data(), category.size());
      pack(own, &rows, 1);
    }
    for (const std::string& bytes : group.gather(own)) {
      for (std::string_view left = bytes; !left.empty();) {
        double& rows = counts_[std::string(unpack_bytes(left))];
        rows += unpack_one<double>(left);
      }
    }
  }

  void finish(const Notes& notes, ColumnEncoding& encoding) const override {
    const double total = std::ranges::fold_left(counts_ | std::views::values, 0.0, std::plus());
    const bool few = counts_.size() <= few_categories;
    for (const auto& [category, rows] : counts_) {
      if (!few && rows < 2) continue;
      encoding.categories.push_back(category);
      if (few) encoding.weights.push_back(static_cast<float>(rows / total));
    }
    // Letter case may matter, as in the genotypes Aa and aa, so such pairs stay apart.
    if (const auto pair = find_lookalikes(encoding.categories))
      notes.warn("Column {} has both {}, which stay different categories", quote(name_), *pair);
  }

 private:
  std::string name_;
  std::map<std::string, double> counts_;
};

class OneHotEncoder final : public ColumnEncoder {
 public:
  explicit OneHotEncoder(const ColumnEncoding& encoding)
      : index_(encoding.categories), unknown_(encoding.weights) {}

  void apply(const InputCell& cell, InputRow inputs) const override {
    if (const auto category = index_.find(cell.text())) return inputs.put(*category, 1);
    cell.remark(is_missing(cell.text()) ? Remarks::Kind::missing : Remarks::Kind::unknown_category);
    for (std::size_t i = 0; i < unknown_.size(); ++i) inputs.put(i, unknown_[i]);
  }

 private:
  CategoryIndex index_;
  std::span<const float> unknown_;
};

class CategoryKind final : public ColumnKind {
 public:
  [[nodiscard]] std::unique_ptr<Vocabulary> vocabulary(const TrainingColumn& data) const override {
    return std::make_unique<Categories>(data.column.name);
  }

  void refit(const ColumnEncoding& encoding, std::size_t first, FoldFitter& fold) const override {
    const bool few = !encoding.weights.empty();
    for (std::size_t j = first; j < first + encoding.categories.size(); ++j) {
      if (fold.sums().ones[j] < (few ? 1 : 2)) fold.multiply(j, 0);
    }
  }

  [[nodiscard]] bool is_valid(const ColumnEncoding& encoding) const override {
    return !encoding.indicator && encoding.ngrams.empty() &&
           (encoding.weights.empty() || encoding.weights.size() == encoding.categories.size());
  }

  [[nodiscard]] std::size_t input_count(const ColumnEncoding& encoding) const override {
    return encoding.categories.size();
  }

  [[nodiscard]] std::size_t entry_count(const ColumnEncoding& /*encoding*/) const override {
    return 1;
  }

  [[nodiscard]] std::vector<std::string> input_names(
      const ColumnEncoding& encoding) const override {
    const auto name = [](const std::string& category) { return '=' + category; };
    return {std::from_range, std::views::transform(encoding.categories, name)};
  }

  [[nodiscard]] std::span<const float> typical_inputs(
      const ColumnEncoding& encoding) const override {
    return encoding.weights;
  }

  [[nodiscard]] std::unique_ptr<ColumnEncoder> encoder(const ColumnEncoding& encoding,
                                                       NumberScaling /*scaling*/) const override {
    return std::make_unique<OneHotEncoder>(encoding);
  }
};

}  // namespace

CategoryIndex::CategoryIndex(std::span<const std::string> categories) {
  for (std::size_t i = 0; i < categories.size(); ++i) {
    exact_.emplace(categories[i], i);
    const auto [entry, fresh] = loose_.emplace(loose_key(categories[i]), i);
    if (!fresh) entry->second = several;
  }
}

std::optional<std::size_t> CategoryIndex::find(std::string_view cell) const {
  auto found = exact_.find(cell);
  if (found == exact_.end()) found = exact_.find(canonical_category(cell));
  if (found != exact_.end()) return found->second;
  const auto like = loose_.find(loose_key(cell));
  if (like == loose_.end() || like->second == several) return std::nullopt;
  return like->second;
}

const ColumnKind& category_kind() {
  static const CategoryKind kind;
  return kind;
}

}  // namespace polytome
