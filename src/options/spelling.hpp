// These words spell the enumerators in options and in the model file.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "polytome/model.hpp"
#include "polytome/options.hpp"

namespace polytome {

template <class Enum>
inline constexpr std::array<std::string_view, 0> spellings{};

template <class... Words>
constexpr auto words(Words... each) {
  return std::array<std::string_view, sizeof...(Words)>{each...};
}

// Each list is in the order of its enumerators.
template <>
inline constexpr auto spellings<Activation> = words("linear", "relu", "sigmoid", "tanh", "selu");
template <>
inline constexpr auto spellings<ModelKind> = words("auto", "linear", "mlp");
template <>
inline constexpr auto spellings<Optimizer> = words("lbfgs", "adam", "adamw", "sgd", "rmsprop");
template <>
inline constexpr auto spellings<Schedule> = words("plateau", "constant", "cosine", "linear");
template <>
inline constexpr auto spellings<Effort> = words("fast", "normal", "best");
template <>
inline constexpr auto spellings<ImageFeatures> = words("pixels", "patches", "backbone");
template <>
inline constexpr auto spellings<Scale> = words("auto", "none");
template <>
inline constexpr auto spellings<Device> = words("cpu", "cuda");
template <>
inline constexpr auto spellings<Precision> = words("float32", "tf32", "bf16");
template <>
inline constexpr auto spellings<DecimalMark> = words("point", "comma");
template <>
inline constexpr auto spellings<DateOrder> = words("dmy", "mdy");
template <>
inline constexpr auto spellings<ColumnType> =
    words("number", "boolean", "category", "date", "text", "identifier");
template <>
inline constexpr auto spellings<Task> = words("multiclass", "binary", "multilabel");
template <>
inline constexpr auto spellings<Outcome> =
    words("untrained", "converged", "not_converged", "stopped_early", "completed", "interrupted",
          "no_optimum");
template <>
inline constexpr auto spellings<Caveat::Kind> =
    words("copies_label", "settles_label", "blank_for_one_class", "filled_for_one_class",
          "held_out_by_subject", "subject_left_out", "counter_ignored", "never_held_out",
          "separated_classes");

template <class Enum>
std::string_view spell(Enum value) {
  return spellings<Enum>.at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> parse_word(std::string_view word) {
  const auto found = std::ranges::find(spellings<Enum>, word);
  if (found == spellings<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - spellings<Enum>.begin());
}

}  // namespace polytome
