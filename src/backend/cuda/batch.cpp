#include "backend/cuda/batch.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace polytome::cuda {

Batch::Batch(Queue& queue, Shape shape)
    : queue_(queue), shape_(shape), scaling_(queue, shape.features) {
  const std::size_t bytes = sizeof(BatchOrder) + shape.layers * sizeof(LayerOrder) +
                            shape.rows * sizeof(RowOrder) +
                            (shape.rows + 1) * shape.outputs * sizeof(float);
  host_orders_ = {queue, bytes, Queue::Place::pinned};
  device_orders_ = {queue, bytes};
  host_ = orders_in(host_orders_.data());
  device_ = orders_in(device_orders_.data());
}

// One after another, so that one copy sends them all.
Batch::Orders Batch::orders_in(std::byte* memory) const {
  auto* batch = reinterpret_cast<BatchOrder*>(memory);
  auto* layers = reinterpret_cast<LayerOrder*>(batch + 1);
  auto* positive_weights = reinterpret_cast<float*>(layers + shape_.layers);
  auto* rows = reinterpret_cast<RowOrder*>(positive_weights + shape_.outputs);
  return {batch, layers, positive_weights, rows, reinterpret_cast<float*>(rows + shape_.rows)};
}

void Batch::prepare(const Dataset& data, Rows rows, bool with_targets) {
  *host_.batch = {.type = static_cast<BatchOrder::Type>(data.features.values.index()),
                  .scales = !data.scaling->scale.empty(),
                  .fills = !data.scaling->fills.empty(),
                  .has_labels = !data.labels.empty(),
                  .weighs_positives = !data.positive_weights.empty(),
                  .smoothing = data.smoothing,
                  .loss_factor = 1};
  std::fill_n(host_.layers, shape_.layers, LayerOrder{});
  if (sent_scaling_ != data.scaling) send_scaling(*data.scaling);
  place_features(data, rows);
  const void* end = host_.rows + rows.size();
  if (with_targets) {
    const std::size_t outputs = shape_.outputs;
    if (host_.batch->weighs_positives)
      std::copy_n(data.positive_weights.begin(), outputs, host_.positive_weights);
    for (std::size_t r = 0; r < rows.size(); ++r) {
      host_.rows[r].weight = data.weight(rows[r]);
      if (host_.batch->has_labels) {
        host_.rows[r].label = static_cast<float>(data.labels[rows[r]]);
      } else {
        end = std::copy_n(data.targets + rows[r] * data.target_stride, outputs,
                          host_.targets + r * outputs);
      }
    }
  }
  bytes_to_send_ = static_cast<const std::byte*>(end) - host_orders_.data();
}

void Batch::send() { queue_.copy(device_orders_.data(), host_orders_.data(), bytes_to_send_); }

void Batch::send_scaling(const Scaling& scaling) {
  std::vector<ColumnScaling> columns(shape_.features);
  for (std::size_t j = 0; j < scaling.scale.size(); ++j)
    columns[j] = {scaling.high[j], scaling.low[j], scaling.scale[j]};
  for (std::size_t j = 0; j < scaling.fills.size(); ++j) columns[j].fill = scaling.fills[j];
  scaling_.write(queue_, columns);
  sent_scaling_ = &scaling;
}

const Batch::Bytes* Batch::find_resident(std::span<const std::byte> features) {
  for (const Resident& resident : residents_) {
    if (resident.source == features.data() && resident.size == features.size())
      return resident.copy.get();
  }
  static std::mutex mutex;
  static std::map<std::pair<const void*, std::size_t>, std::weak_ptr<const Bytes>> shared;
  const std::scoped_lock lock(mutex);
  std::erase_if(shared, [](const auto& entry) { return entry.second.expired(); });
  auto& known = shared[{features.data(), features.size()}];
  std::shared_ptr<const Bytes> copy = known.lock();
  if (!copy && features.size() < queue_.free_bytes() / 4 * 3) {  // The rest is for the networks.
    copy = std::make_shared<const Bytes>(queue_, features.size());
    copy->write(queue_, features);
    known = copy;
  }
  return residents_.emplace_back(Resident{features.data(), features.size(), copy}).copy.get();
}

void Batch::place_features(const Dataset& data, Rows rows) {
  const std::span<const std::byte> all = std::visit(
      [&](const auto* values) {
        return std::as_bytes(std::span(values, data.features.rows * shape_.features));
      },
      data.features.values);
  if (const Bytes* resident = data.is_passing ? nullptr : find_resident(all)) {
    host_.batch->features = resident->data();
    for (std::size_t r = 0; r < rows.size(); ++r) host_.rows[r].place = rows[r];
    return;
  }
  const std::size_t row_bytes = all.size() / data.features.rows;
  if (host_rows_.size() < shape_.rows * row_bytes) {
    host_rows_ = {queue_, shape_.rows * row_bytes, Queue::Place::pinned};
    device_rows_ = {queue_, host_rows_.size()};
  }
  for (std::uint32_t r = 0; r < rows.size(); ++r) {
    std::copy_n(&all[rows[r] * row_bytes], row_bytes, host_rows_.data() + r * row_bytes);
    host_.rows[r].place = r;
  }
  queue_.copy(device_rows_.data(), host_rows_.data(), rows.size() * row_bytes);
  host_.batch->features = device_rows_.data();
}

}  // namespace polytome::cuda
