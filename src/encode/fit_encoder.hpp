#pragma once

#include "base/notes.hpp"
#include "data/table.hpp"
#include "encode/encoder_plan.hpp"
#include "encode/statistics.hpp"

namespace polytome {

/// `moments` are those of the table's number slots. The table's types are settled.
Encoder fit_encoder(const Table& table, const ColumnMoments& moments, const EncoderPlan& plan,
                    ThreadPool& pool, const Notes& notes);

/// Returns roughly the memory that the table's rows take once this encoder has been applied.
std::size_t encoded_bytes(const Table& table, const Schema& schema, const Encoder& encoder);
/// Estimates that memory for the encoder that fit_encoder would give with EncoderPlan::robust.
std::size_t encoded_bytes(const Table& table, bool robust);

}  // namespace polytome
