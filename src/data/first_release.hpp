// A checkpoint resumes only with the columns, the encoder and the held-out rows that its run had.
// One of format version 1 does not record them, so they are found again by that release's rules.
#pragma once

#include "data/dataset.hpp"
#include "data/table.hpp"

namespace polytome {

/// The first release also drew its sample of streamed rows without a survey of the others, took its
/// vocabularies from that sample, kept categories of one row, and looked for no subjects.
enum class Rules : std::uint8_t { current, first_release };

namespace first_release {

bool is_numeric_identifier(const Table& table, std::size_t slot, bool is_named_as_one);

/// `distinct` has one row of each set of equal ones, and `rows` counts them all.
bool repeat_by_chance(const Table& table, Rows distinct, std::size_t rows);

}  // namespace first_release
}  // namespace polytome
