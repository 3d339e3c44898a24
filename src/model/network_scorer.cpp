#include "backend/cpu/forward.hpp"
#include "model/network_kind.hpp"

namespace polytome {
namespace {

using cpu::Block;
using cpu::Layout;

/// Returns whether the units alone fill the vector lanes, and the weights overflow the cache. Even
/// a block of rows is then faster with the units in the lanes, which reads the weights in order.
bool is_wide(const Network& network, std::size_t lanes) {
  std::size_t padded = 0;
  for (const Layer& layer : network.layers) padded += layer.inputs * align_up(layer.units, lanes);
  return padded > 100'000 && ratio(padded, network.parameters.size()) < 1.1;
}

/// The weights are stored by input, so that a row gets the same sums in the same order whether it
/// comes alone, with the units across the vector lanes, or in a block, with the rows across them.
class NetworkScorer final : public MemberScorer {
 public:
  NetworkScorer(const Network& network, Layout::Input input)
      : network_(network),
        layout_(network.layers, Layout::Order::by_input, kernels_.lanes, 1, input),
        parameters_(layout_.size()),
        is_wide_(!layout_.panels()[0].dots && is_wide(network, kernels_.lanes)) {
    layout_.pack(network.parameters, parameters_.data());
  }

  void score(RowBlock& block, std::optional<std::size_t> layer, Block out) const override {
    thread_local Scratch scratch;
    const cpu::Forward forward{kernels_, layout_, parameters_.data(), block.size()};
    const std::size_t depth = layer ? *layer + 1 : network_.layers.size();
    if (!layout_.sparse() && (is_wide_ || cpu::are_few(block.size(), kernels_.lanes)))
      return score_by_row(forward, block, depth, scratch, out);
    const auto outputs_of = [&](std::size_t l) {
      if (l + 1 == depth) return out;
      return scratch.hidden.at(l % 2).reshape(network_.layers[l].units, block.size(),
                                              kernels_.lanes);
    };
    weigh_inputs(forward, block, scratch, outputs_of(0));
    forward.finish(depth, outputs_of, no_dropout);
  }

  [[nodiscard]] std::size_t work() const override { return cpu::row_work(layout_); }
  [[nodiscard]] std::size_t block_rows() const override { return cpu::block_rows(layout_); }

 private:
  struct Scratch {
    cpu::OwnedBlock by_row;
    cpu::OwnedBlock embedded;
    std::array<cpu::OwnedBlock, 2> hidden;
  };

  static void no_dropout(std::size_t /*layer*/, Block /*inputs*/) {}

  /// Returns the first layer's inputs as [input][row].
  Block embed(RowBlock& block, Scratch& scratch) const {
    Block inputs = block.by_feature();
    if (network_.embedding.empty()) return inputs;
    const Block out = scratch.embedded.reshape(layout_.inputs(), block.size(), kernels_.lanes);
    if (!network_.scaling.empty()) {
      kernels_.rescale(network_.scaling, inputs, out, block.size());
      inputs = out;
    }
    kernels_.embed(network_.embedding, nullptr, inputs, block.data().width(), out, block.size());
    return out;
  }

  void weigh_inputs(const cpu::Forward& forward, RowBlock& block, Scratch& scratch,
                    Block sums) const {
    const cpu::Panel& panel = layout_.panels()[0];
    const auto by_row = [&](std::size_t width) {
      return scratch.by_row.reshape(block.size(), width, kernels_.lanes);
    };
    if (layout_.sparse())
      return forward.weigh_sparse(block.data().sparse, block.rows(), by_row(panel.units), sums);
    if (!panel.dots) return forward.weigh(panel, embed(block, scratch), sums);
    forward.gather_and_weigh(panel, block.data(), block.rows(), block.upcoming(),
                             by_row(cpu::dot_piece(panel.inputs.count)), false, sums);
  }

  void score_by_row(const cpu::Forward& forward, RowBlock& block, std::size_t depth,
                    Scratch& scratch, Block out) const {
    const std::size_t rows = block.size();
    Block inputs = block.by_row();
    if (!network_.embedding.empty()) {
      inputs = scratch.by_row.reshape(rows, layout_.inputs(), kernels_.lanes);
      kernels_.transpose(embed(block, scratch), layout_.inputs(), rows, inputs);
    }
    const auto outputs_of = [&](std::size_t l) {
      return scratch.hidden.at(l % 2).reshape(rows, network_.layers[l].units, kernels_.lanes);
    };
    const Block last = forward.run_by_row(depth, inputs, outputs_of, no_dropout);
    for (std::size_t j = 0; j < network_.layers[depth - 1].units; ++j) {
      for (std::size_t r = 0; r < rows; ++r) out[j][r] = last[r][j];
    }
  }

  const cpu::Kernels& kernels_ = cpu::kernels();
  const Network& network_;
  Layout layout_;
  Buffer<float> parameters_;
  bool is_wide_;
};

}  // namespace

std::unique_ptr<MemberScorer> make_network_scorer(const Network& network, bool is_sparse) {
  const auto dense = network.embedding.empty() ? Layout::Input::dense : Layout::Input::embedded;
  return std::make_unique<NetworkScorer>(network, is_sparse ? Layout::Input::sparse_tight : dense);
}

}  // namespace polytome
