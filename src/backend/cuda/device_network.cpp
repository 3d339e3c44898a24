#include "backend/cuda/device_network.hpp"

#include "base/arithmetic.hpp"

namespace polytome::cuda {
namespace {

/// Tensor cores need rows that start on multiples of 16 bytes, and are fastest with 128.
int stride_for(int columns) { return static_cast<int>(round_up(columns, columns > 256 ? 64 : 8)); }

std::size_t cells(std::size_t rows, std::size_t columns) { return rows * columns; }
std::size_t parameters_of(const LayerView& layer) { return cells(layer.inputs + 1, layer.units); }

float* vector_of(const LayerView& layer, Backend::Vector which) {
  return std::array{layer.weights, layer.first_moments, layer.second_moments}.at(
      std::to_underlying(which));
}

}  // namespace

LayerView shape_of(const Layer& layer, std::size_t index) {
  const auto height = static_cast<int>(round_up(layer.inputs + 1, 8));
  const auto width = static_cast<int>(round_up(layer.units, 8));
  return {.index = static_cast<int>(index),
          .inputs = static_cast<int>(layer.inputs),
          .units = static_cast<int>(layer.units),
          .height = height,
          .width = width,
          .input_stride = stride_for(height),
          .stride = stride_for(width),
          .activation = layer.activation,
          .dropout = static_cast<float>(layer.dropout),
          .l2 = static_cast<float>(layer.l2)};
}

// The fused kernel needs the most sums: one for each row of each tile.
std::size_t penalty_parts(std::span<const Layer> layers) {
  std::size_t parts = 0;
  for (const Layer& layer : layers) {
    if (layer.l2 > 0)
      parts += round_up(layer.inputs + 1, FusedJob::tile) * divide_up(layer.units, FusedJob::tile);
  }
  return parts;
}

template <class T>
T* DeviceNetwork::allocate(std::size_t count) {
  return reinterpret_cast<T*>(memory_.emplace_back(queue_, count * sizeof(T)).data());
}

template <class Use>
void DeviceNetwork::with_product_type(const Use& use) const {
  precision_ == Precision::bf16 ? use(BFloat16()) : use(float());
}

DeviceNetwork::DeviceNetwork(Queue& queue, const NetworkSpec& spec, std::size_t rows,
                             double* penalties)
    : queue_(queue),
      precision_(spec.precision),
      is_softmax_(spec.head == Head::softmax),
      rows_(rows) {
  std::size_t most_weights = 0;
  for (const Layer& layer : spec.layers) {
    LayerView& view = layers_.emplace_back(shape_of(layer, layers_.size()));
    const std::size_t weights = cells(view.height, view.stride);
    view.product_weights = view.weights = allocate<float>(weights);
    if (precision_ == Precision::bf16) view.product_weights = allocate<BFloat16>(weights);
    with_product_type([&]<class T>(T /*type*/) {
      view.input_values = allocate<T>(rows * view.input_stride);
      view.deltas = allocate<T>(rows * view.stride);
    });
    if (spec.batch_size > 0) {
      view.first_moments = allocate<float>(weights);
      view.second_moments = allocate<float>(weights);
      if (layer.l2 > 0)
        view.penalties = std::exchange(penalties, penalties + penalty_parts({&layer, 1}));
    }
    most_weights = std::max(most_weights, weights);
    parameter_count_ += parameters_of(view);
  }
  gradient_ = allocate<float>(most_weights);
  logits_ = allocate<float>(rows * layers_.back().stride);

  const Embedding& embedding = spec.embedding;
  std::vector<Segment> segments;
  segments.reserve(embedding.sources.size());
  for (std::size_t k = 0; k < embedding.sources.size(); ++k)
    segments.push_back(
        {static_cast<int>(embedding.sources[k]), embedding.centers[k], embedding.slopes[k]});
  auto* device_segments = allocate<Segment>(segments.size());
  const std::size_t gains = embedding.empty() ? 0 : spec.layers[0].inputs;
  embedding_ = {.features = static_cast<int>(spec.layers[0].inputs - segments.size()),
                .squash = embedding.squash,
                .segments = device_segments,
                .gains = allocate<float>(gains),
                .gain_moments = allocate<float>(2 * gains)};
  if (!segments.empty())
    queue_.copy(device_segments, segments.data(), std::span(segments).size_bytes());
  for (const LayerView& layer : layers_)
    with_product_type([&]<class T>(T /*type*/) { queue_.launch(FillOnes<T>{layer}, rows); });
  queue_.wait();
}

void DeviceNetwork::write(Backend::Vector which, std::span<const float> values) {
  const float* from = values.data();
  for (const LayerView& layer : layers_) {
    const std::size_t count = parameters_of(layer);
    queue_.copy(gradient_, std::exchange(from, from + count), count * sizeof(float));
    const auto spread = [&]<class T>(T* to) {
      queue_.launch(CopyMatrix<float, T>{gradient_, layer.units, to, layer.stride, layer.units},
                    count);
    };
    spread(vector_of(layer, which));
    if (which == Backend::Vector::parameters && precision_ == Precision::bf16)
      spread(static_cast<BFloat16*>(layer.product_weights));
  }
  queue_.wait();
}

void DeviceNetwork::read(Backend::Vector which, std::span<float> values) {
  float* to = values.data();
  for (const LayerView& layer : layers_) {
    const std::size_t count = parameters_of(layer);
    queue_.launch(CopyMatrix<float, float>{vector_of(layer, which), layer.stride, gradient_,
                                           layer.units, layer.units},
                  count);
    queue_.copy(std::exchange(to, to + count), gradient_, count * sizeof(float));
  }
  queue_.wait();
}

void DeviceNetwork::forward(const Pass& pass) {
  const auto weigh = [&](const LayerView& layer, Product::Operand sums, bool rounds) {
    queue_.multiply({.a = {layer.input_values, layer.input_stride},
                     .b = {layer.product_weights, layer.stride},
                     .c = sums,
                     .rows = pass.rows,
                     .columns = layer.width,
                     .depth = layer.height,
                     .precision = precision_of(pass),
                     .rounds = rounds});
  };
  with_product_type([&]<class T>(T /*type*/) {
    queue_.launch(Gather<T>{pass.batch, embedding_, layers_[0], pass.tally},
                  divide_up(pass.rows, Gather<T>::rows_per_task) * layers_[0].inputs);
    for (std::size_t l = 0; l + 1 < layers_.size(); ++l) {
      const LayerView& next = layers_[l + 1];
      weigh(layers_[l], {next.input_values, next.input_stride}, precision_ == Precision::bf16);
      queue_.launch(Activate<T>{pass.batch, layers_[l].activation, next},
                    cells(pass.rows, next.height / Activate<T>::packet));
    }
  });
  weigh(layers_.back(), {logits_, layers_.back().stride}, false);
}

void DeviceNetwork::score(const Pass& pass) {
  with_product_type([&]<class T>(T /*type*/) {
    queue_.launch(Loss<T>{pass.batch, is_softmax_, layers_.back(), logits_, pass.tally}, pass.rows);
  });
}

void DeviceNetwork::normalize(const Pass& pass) {
  queue_.launch(Normalize{is_softmax_, layers_.back().units, layers_.back().stride, logits_},
                pass.rows);
}

void DeviceNetwork::find_curvatures(const Pass& pass) {
  normalize(pass);
  with_product_type([&]<class T>(T /*type*/) {
    queue_.launch(Curvatures<T>{pass.batch, layers_.back(), logits_}, pass.rows);
  });
}

void DeviceNetwork::read_outputs(const Pass& pass, float* out) {
  const LayerView& last = layers_.back();
  if (outputs_ == nullptr) outputs_ = allocate<float>(rows_ * last.units);
  const std::size_t count = cells(pass.rows, last.units);
  queue_.launch(CopyMatrix<float, float>{logits_, last.stride, outputs_, last.units, last.units},
                count);
  queue_.copy(out, outputs_, count * sizeof(float));
}

template <class Use>
void DeviceNetwork::backward(const Pass& pass, const Use& use) {
  for (std::size_t l = layers_.size(); l-- > 0;) {
    const LayerView& layer = layers_[l];
    const Product::Operand deltas{layer.deltas, layer.stride};
    if (l > 0) {
      const LayerView& earlier = layers_[l - 1];
      queue_.multiply({.a = deltas,
                       .b = {layer.product_weights, layer.stride, true},
                       .c = {earlier.deltas, earlier.stride},
                       .rows = pass.rows,
                       .columns = earlier.width,
                       .depth = layer.width,
                       .precision = precision_of(pass),
                       .rounds = precision_ == Precision::bf16});
      with_product_type([&]<class T>(T /*type*/) {
        queue_.launch(ApplySlope<T>{pass.batch, earlier, layer},
                      cells(pass.rows, earlier.width / ApplySlope<T>::packet));
      });
    }
    queue_.multiply({.a = {layer.input_values, layer.input_stride, true},
                     .b = deltas,
                     .c = {gradient_, layer.stride},
                     .rows = layer.height,
                     .columns = layer.width,
                     .depth = pass.rows,
                     .precision = precision_of(pass)});
    use(layer);
  }
}

void DeviceNetwork::update(const Pass& pass) {
  backward(pass, [&](const LayerView& layer) {
    if (layer.index == 0 && embedding_.gains != nullptr)
      queue_.launch(UpdateGains{pass.batch, embedding_, layer, gradient_}, layer.inputs);
    with_product_type([&]<class T>(T /*type*/) {
      queue_.launch(Update<T>{pass.batch, layer, gradient_},
                    (layer.inputs + 1) * divide_up(layer.units, Update<T>::units_per_task));
    });
  });
}

void DeviceNetwork::add_gradient(const Pass& pass, double* sums) {
  sums += parameter_count_;
  backward(pass, [&](const LayerView& layer) {
    sums -= parameters_of(layer);
    queue_.launch(
        CopyMatrix<float, double>{gradient_, layer.stride, sums, layer.units, layer.units, true},
        parameters_of(layer));
  });
}

}  // namespace polytome::cuda
