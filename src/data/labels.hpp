#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace polytome {

inline constexpr std::int32_t no_label = -1;

/// Returns the value by which a label compares, if it is a number. Zero-padded codes such as "007",
/// and numbers too long for a double, do not count as numbers.
std::optional<double> label_value(std::string_view spelling);

/// Numbers the spellings of labels: known classes keep their places, and each other spelling gets
/// the next free one. A number finds its class in any spelling, such as "1.0" for "1".
class LabelIndex {
 public:
  explicit LabelIndex(std::vector<std::string> known_classes = {});

  std::int32_t operator()(std::string_view spelling);

  /// Returns the known classes, and then the other spellings in order of appearance.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<std::string> names_;
  std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> by_spelling_;
  std::map<double, std::int32_t> by_value_;
};

struct SortedClasses {
  std::vector<std::string> names;
  std::vector<std::int32_t> of_spelling;
};

/// Where all spellings are numbers (or NA), merges equal values under their shortest spelling and
/// sorts by value; otherwise sorts the text.
SortedClasses sort_into_classes(std::span<const std::string> spellings);

/// Returns "'Oslo' and 'oslo'" or the like if names differ only in case, spaces or a final dot.
std::optional<std::string> find_lookalikes(std::span<const std::string> names);

/// Reads a multi-label cell as 0, 1, or NaN for a blank or NA. Returns nothing for any other cell.
std::optional<float> parse_indicator(std::string_view cell);

/// Returns one spelling for "2" and "2.0", one for "TRUE" and "True", and "" for any missing value.
std::string canonical_category(std::string_view cell);

}  // namespace polytome
