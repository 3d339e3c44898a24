#include "backend/cuda/staging.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"

namespace polytome::cuda {
namespace {

constexpr std::size_t alignment = 128;
/// A copy of this size runs at the bus's full speed.
constexpr std::size_t piece_bytes = std::size_t{8} << 20;
/// A thread copies this much at a time.
constexpr std::size_t task_bytes = std::size_t{256} << 10;

/// Returns a copy of `array` on the device. A large one goes through pinned memory that every
/// thread fills, which is several times as fast as the driver's own way.
std::shared_ptr<std::byte> send_array(Queue& queue, ThreadPool& pool,
                                      std::span<const std::byte> array) {
  std::shared_ptr<std::byte> copy = queue.allocate(array.size(), Queue::Place::device);
  if (array.size() < 8 * piece_bytes) {
    queue.copy(copy.get(), array.data(), array.size());
    queue.wait();
    return copy;
  }
  const Array<std::byte> pinned(queue, 2 * piece_bytes, Queue::Place::pinned);
  for (std::size_t first = 0; first < array.size(); first += piece_bytes) {
    const std::size_t bytes = std::min(piece_bytes, array.size() - first);
    std::byte* piece = pinned.data() + first % pinned.size();
    pool.run(divide_up(bytes, task_bytes), [&](std::size_t task, std::size_t /*worker*/) {
      const std::size_t at = task * task_bytes;
      std::copy_n(&array[first + at], std::min(task_bytes, bytes - at), piece + at);
    });
    queue.wait();  // The other piece is filled next.
    queue.copy(copy.get() + first, piece, bytes);
  }
  queue.wait();
  return copy;
}

auto identity_of(const Dataset& data) {
  return std::tuple(data.features.values, data.features.rows, data.scaling, data.labels.data(),
                    data.targets, data.target_stride, data.weights.data(),
                    data.positive_weights.data(), data.smoothing, data.device_copies);
}

}  // namespace

Staging::Staging(Queue& queue, ThreadPool& pool, std::size_t most_batches, std::size_t outputs,
                 std::size_t layers)
    : queue_(queue), pool_(pool), most_batches_(most_batches), outputs_(outputs), layers_(layers) {
  for (auto& event : done_) event = queue.make_event();
}

const float* Staging::constants(std::span<const float> values) {
  if (values.empty()) return nullptr;
  const auto bytes = std::as_bytes(values);
  return reinterpret_cast<const float*>(
      constants_.find(bytes, [&] { return send_array(queue_, pool_, bytes); }));
}

RowsView Staging::whole_or_gathered(std::span<const std::byte> matrix) {
  if (data_.device_copies == nullptr) return {};
  const std::byte* copy = data_.device_copies->find(matrix, [&] {
    const bool fits = matrix.size() < queue_.free_bytes() / 4 * 3;  // The rest is for the networks.
    return fits ? send_array(queue_, pool_, matrix) : nullptr;
  });
  return {copy, copy != nullptr};
}

void Staging::bind(const Dataset& data) {
  data_ = {};
  const Matrix& matrix = data.features;
  features_ = std::visit(
      [&](const auto* values) {
        return std::as_bytes(std::span(values, matrix.rows * matrix.columns));
      },
      matrix.values);
  const Scaling& scaling = *data.scaling;
  common_ = {.type = static_cast<Batch::Type>(matrix.values.index()),
             .high = constants(scaling.high),
             .low = constants(scaling.low),
             .scale = constants(scaling.scale),
             .fills = constants(scaling.fills),
             .positive_weights = constants(data.positive_weights),
             .smoothing = data.smoothing};
  data_ = data;
  common_.features = whole_or_gathered(features_);
  // A network for one label of many reads too little of the targets to be worth a copy of them.
  if (data.labels.empty() && data.targets != nullptr && data.target_stride == outputs_)
    common_.targets =
        whole_or_gathered(std::as_bytes(std::span(data.targets, matrix.rows * outputs_)));
}

std::size_t Staging::header_bytes() const {
  return round_up(sizeof(FusedJob) + most_batches_ * sizeof(Batch), alignment);
}

std::size_t Staging::bytes_for(std::size_t rows) const {
  std::size_t row_bytes = sizeof(BatchRow);
  if (!common_.features.is_whole) row_bytes += features_.size() / data_.features.rows;
  if (data_.labels.empty() && !common_.targets.is_whole) row_bytes += outputs_ * sizeof(float);
  return rows * row_bytes + layers_ * sizeof(float) + 4 * alignment;
}

bool Staging::make_room(const Dataset& data, std::size_t rows) {
  if (identity_of(data) != identity_of(data_)) bind(data);
  const std::size_t bytes = bytes_for(rows);
  if (batch_count_ > 0) return batch_count_ < most_batches_ && used_ + bytes <= slot_bytes_;
  used_ = header_bytes();
  done_.at(slot_)->wait();
  if (used_ + bytes <= slot_bytes_) return true;
  latest().wait();
  slot_bytes_ = 0;
  host_ = device_ = {};
  const std::size_t wanted =
      round_up(used_ + std::max(bytes, std::min(most_batches_ * bytes, piece_bytes)), alignment);
  host_ = {queue_, slot_count * wanted, Queue::Place::pinned};
  device_ = {queue_, slot_count * wanted};
  slot_bytes_ = wanted;
  return true;
}

template <class T>
T* Staging::take(std::size_t count, const T*& on_device) {
  const std::size_t at = slot_ * slot_bytes_ + used_;
  used_ += round_up(count * sizeof(T), alignment);
  on_device = reinterpret_cast<const T*>(device_.data() + at);
  return reinterpret_cast<T*>(host_.data() + at);
}

const void* Staging::gather(const void* matrix, std::size_t stride, std::size_t row_bytes,
                            Rows rows) {
  const std::byte* on_device = nullptr;
  std::byte* to = take(rows.size() * row_bytes, on_device);
  const std::size_t piece = divide_up(task_bytes, row_bytes);
  pool_.run(divide_up(rows.size(), piece), [&](std::size_t task, std::size_t /*worker*/) {
    for (std::size_t r = task * piece; r < std::min((task + 1) * piece, rows.size()); ++r)
      std::copy_n(static_cast<const std::byte*>(matrix) + rows[r] * stride, row_bytes,
                  to + r * row_bytes);
  });
  return on_device;
}

void Staging::add(const Step& step, bool drops, std::span<const float> weights) {
  const Rows rows = step.batch;
  Batch batch = common_;
  batch.count = static_cast<int>(rows.size());
  BatchRow* batch_rows = take(rows.size(), batch.rows);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    batch_rows[r] = {rows[r], weights.empty() ? data_.weight(rows[r]) : weights[r],
                     data_.labels.empty() ? 0 : static_cast<float>(data_.labels[rows[r]])};
  }
  if (!batch.features.is_whole) {
    const std::size_t row_bytes = features_.size() / data_.features.rows;
    batch.features.values = gather(features_.data(), row_bytes, row_bytes, rows);
  }
  if (data_.labels.empty() && data_.targets != nullptr && !batch.targets.is_whole) {
    batch.targets.values =
        gather(data_.targets, data_.target_stride * sizeof(float), outputs_ * sizeof(float), rows);
  }
  if (!step.layer_rates.empty())
    std::ranges::copy(step.layer_rates, take(layers_, batch.layer_rates));
  batch.drops = drops;
  batch.dropout_key = step.dropout_key;
  batch.loss_factor = step.loss_factor;
  batch.rule = step.rule;
  batch.gain_rate = step.gain_rate;
  reinterpret_cast<Batch*>(&job_on_host() + 1)[batch_count_++] = batch;
  most_rows_ = std::max(most_rows_, rows.size());
}

FusedJob& Staging::job_on_host() const {
  return *reinterpret_cast<FusedJob*>(host_.data() + slot_ * slot_bytes_);
}

FusedJob* Staging::job_on_device() const {
  return reinterpret_cast<FusedJob*>(device_.data() + slot_ * slot_bytes_);
}

const Batch* Staging::batches_on_device(std::size_t slot) const {
  return reinterpret_cast<const Batch*>(device_.data() + slot * slot_bytes_ + sizeof(FusedJob));
}

void Staging::send(Queue& queue) {
  queue.follow(latest());
  queue.upload(job_on_device(), &job_on_host(), used_);
  batch_count_ = most_rows_ = 0;
}

void Staging::finish(Queue& queue) {
  queue.mark(*done_.at(slot_));
  slot_ = (slot_ + 1) % slot_count;
}

void Staging::rejoin() { queue_.follow(latest()); }

void Staging::refuse(std::uint32_t row) const {
  // The row may have left memory, with an earlier window of a stream.
  refuse_rows(data_.features, Rows(&row, row < data_.features.rows ? 1 : 0), *data_.scaling);
}

}  // namespace polytome::cuda
