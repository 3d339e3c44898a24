#include "encode/category.hpp"

#include <algorithm>
#include <map>

#include "base/packing.hpp"
#include "base/text.hpp"
#include "data/numbers.hpp"

namespace polytome {
namespace {

/// With more categories than this, or more rows of categories that occur once, an unknown category
/// sets no input. Otherwise training says too little of that case, and it gets a blend of the
/// others.
constexpr std::size_t few_categories = 64;
constexpr std::size_t few_single_rows = 2;

class Categories final : public Vocabulary {
 public:
  Categories(std::string name, Rules rules) : name_(std::move(name)), rules_(rules) {}

  void count(const CountedCells& cells, ThreadPool& /*pool*/) override {
    std::unordered_map<std::string_view, TermCount> by_spelling;
    for (const auto& [text, copies] : std::views::zip(cells.texts, cells.copies))
      by_spelling[text] += {1, copies};
    for (const auto& [spelling, rows] : by_spelling) counts_[canonical_category(spelling)] += rows;
  }

  void limit_to(std::size_t most) override {
    if (counts_.size() <= most) return;
    const double median = median_count(counts_ | std::views::values);
    std::erase_if(counts_, [&](const auto& entry) { return entry.second.copies <= median; });
  }

  void sum_over(Group& group) override {
    std::string own;
    for (const auto& [category, rows] : std::exchange(counts_, {})) {
      pack(own, category.data(), category.size());
      pack(own, &rows, 1);
    }
    for (const std::string& bytes : group.gather(own)) {
      for (std::string_view left = bytes; !left.empty();) {
        TermCount& rows = counts_[std::string(unpack_bytes(left))];
        rows += unpack_one<TermCount>(left);
      }
    }
  }

  void finish(const Notes& notes, ColumnEncoding& encoding) const override {
    const bool keeps_all = rules_ == Rules::first_release && counts_.size() <= few_categories;
    std::vector<double> copies;
    for (const auto& [category, count] : counts_) {
      if (!keeps_all && !count.recurs(rules_)) continue;
      encoding.categories.push_back(category);
      copies.push_back(count.copies);
    }
    if (counts_.size() <= std::min(few_categories, copies.size() + few_single_rows)) {
      const double total = std::ranges::fold_left(copies, 0.0, std::plus());
      for (const double count : copies)
        encoding.weights.push_back(static_cast<float>(count / total));
    }
    // Letter case may matter, as in the genotypes Aa and aa, so such pairs stay apart.
    if (const auto pair = find_lookalikes(encoding.categories))
      notes.warn("Column {} has both {}, which stay different categories", quote(name_), *pair);
  }

 private:
  std::string name_;
  Rules rules_;
  std::map<std::string, TermCount> counts_;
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
    return std::make_unique<Categories>(data.column.name, data.plan.rules);
  }

  void refit(const ColumnEncoding& encoding, std::size_t first, FoldFitter& fold) const override {
    for (std::size_t j = first; j < first + encoding.categories.size(); ++j) {
      if (!TermCount{fold.sums().ones[j]}.recurs()) fold.multiply(j, 0);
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
