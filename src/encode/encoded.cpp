#include "encode/encoded.hpp"

#include "base/arithmetic.hpp"

namespace polytome {

Encoded::Encoded(Table& table, const Transformer& transformer, ThreadPool& pool, Remarks& remarks,
                 Device device)
    : inputs_{table.numbers, table.sparse}, scaling_(transformer.scaling(table.store.origin())) {
  std::vector<std::string_view> views;
  copied_ = !transformer.passes(table.cells(0, 0, views));
  if (!copied_) return;

  const auto date_orders = table.date_orders();
  struct Piece {
    std::vector<std::string_view> views;
    SparseRows sparse;
    Remarks remarks;
  };
  std::vector<Piece> pieces(8 * pool.size());
  const std::size_t piece_rows = transformer.piece_rows();
  const std::size_t width = transformer.inputs();
  packed_ = transformer.suits_packing() && device == Device::cpu;
  const bool sparse = transformer.is_sparse() || packed_;
  if (!sparse) dense_.resize(table.rows * width);
  // The rows are encoded in rounds, so that the table frees its memory as the copy grows.
  for (std::size_t start = 0; start < table.rows; start += pieces.size() * piece_rows) {
    const std::size_t count = std::min(pieces.size(), divide_up(table.rows - start, piece_rows));
    pool.run(count, [&](std::size_t task, std::size_t /*worker*/) {
      Piece& piece = pieces[task];
      const std::size_t first = start + task * piece_rows;
      const std::size_t rows = std::min(piece_rows, table.rows - first);
      const Inputs inputs = transformer.apply(table.cells(first, rows, piece.views),
                                              {table.source, date_orders, &piece.remarks}, packed_);
      if (sparse) {
        piece.sparse.clear();
        piece.sparse.append(inputs.sparse);
      } else {
        std::copy_n(std::get<const float*>(inputs.dense.values), rows * width,
                    &dense_[first * width]);
      }
    });
    for (Piece& piece : std::span(pieces).first(count)) {
      if (sparse) sparse_.append(piece.sparse.view(width));
      remarks.take(piece.remarks);
    }
    table.store.forget(start + count * piece_rows);
  }
  inputs_ =
      sparse ? Inputs{.sparse = sparse_.view(width)} : Inputs{{dense_.data(), table.rows, width}};
}

Dataset Encoded::dataset() const {
  Dataset data{.features = inputs_.dense,
               .sparse = inputs_.sparse,
               .scaling = &scaling_,
               .device_copies = device_copies_.get()};
  if (packed_) data.take_as_packed();
  return data;
}

}  // namespace polytome
