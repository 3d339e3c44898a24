#include "stream/row_cache.hpp"

#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

/// A window has enough blocks for an even sample, and few enough that the disk seldom seeks.
constexpr std::size_t blocks_per_window = 256;

template <class T>
void append_values(Buffer<char>& bytes, const T* values, std::size_t count) {
  bytes.append({reinterpret_cast<const char*>(values), count * sizeof(T)});
}

template <class T, class Bytes>
std::span<T> values_in(Bytes& bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

std::size_t RowCache::bytes_of(const Arrays& arrays) {
  std::size_t bytes = 4 * arrays[weights].size();  // Numbering and ordering the rows takes this.
  for (const Buffer<char>& array : arrays) bytes += array.size();
  return bytes;
}

void RowCache::clear(Arrays& arrays) {
  for (Buffer<char>& array : arrays) array.resize(0);
}

void RowCache::append_row(const Dataset& data, std::size_t r, Arrays& to) const {
  if (const SparseMatrix& sparse = data.sparse; is_given(sparse)) {
    const auto length = static_cast<std::uint32_t>(sparse.starts[r + 1] - sparse.starts[r]);
    append_values(to[lengths], &length, 1);
    append_values(to[indices], sparse.indices + sparse.starts[r], length);
    append_values(to[features], sparse.values + sparse.starts[r], length);
  } else {
    const std::size_t width = data.features.columns;
    std::visit([&](const auto* values) { append_values(to[features], values + r * width, width); },
               data.features.values);
  }
  has_labels_
      ? append_values(to[targets], &data.labels[r], 1)
      : append_values(to[targets], data.targets + r * data.target_stride, data.target_stride);
  append_values(to[weights], &data.weights[r], 1);
}

void RowCache::add(const Dataset& data, std::size_t r) {
  if (rows_++ == 0) {
    form_ = data;
    has_labels_ = !data.labels.empty();
  }
  Arrays& staged = held_[0].arrays;
  if (bytes_of(staged) >= plan_.window_bytes) write_staged();
  append_row(data, r, staged);
}

void RowCache::write_staged() {
  if (!file_) file_ = std::make_unique<ScratchFile>(plan_.folder);
  Held& staged = held_[0];
  number_rows(staged);
  if (plan_.shuffles) Random(plan_.seed, Stream::cache, blocks_.size()).shuffle(staged.rows.span());
  const Dataset data = view(staged);
  Arrays& block = held_[1].arrays;
  for (std::size_t i = 0; i < staged.rows.size(); ++i) {
    append_row(data, staged.rows[i], block);
    if (i + 1 < staged.rows.size() && bytes_of(block) < plan_.window_bytes / blocks_per_window)
      continue;
    blocks_.push_back({file_->size()});
    for (std::size_t part = 0; part < parts; ++part) {
      blocks_.back().sizes.at(part) = block.at(part).size();
      hash_ = XXH3_64bits_withSeed(block.at(part).data(), block.at(part).size(), hash_);
      file_->append(block.at(part).span());
    }
    clear(block);
  }
  clear(staged.arrays);
}

void RowCache::finish(Scaling scaling, std::vector<float> weight_factors,
                      std::vector<float> positive_weights) {
  if (file_) write_staged();
  scaling_ = std::move(scaling);
  weight_factors_ = std::move(weight_factors);
  positive_weights_ = std::move(positive_weights);
  windows_ = std::max<std::size_t>(divide_up(blocks_.size(), blocks_per_window), 1);
  if (file_) return;
  for (const Buffer<char>& array : held_[0].arrays)
    hash_ = XXH3_64bits_withSeed(array.data(), array.size(), hash_);
  number_rows(held_[0]);
  weigh_rows(held_[0]);
}

std::vector<RowCache::Block> RowCache::blocks_of(const Key& key) const {
  const auto& [pass, index] = key;
  if (!pass) {
    const auto boundary = [&](std::size_t w) {
      return blocks_.begin() + static_cast<std::ptrdiff_t>(blocks_.size() * w / windows_);
    };
    return {boundary(index), boundary(index + 1)};
  }
  std::vector<Block> chosen;
  std::vector<std::size_t> order(windows_);
  std::ranges::iota(order, 0);
  Random random(plan_.seed, Stream::windows, *pass);
  for (std::size_t first = 0; first < blocks_.size(); first += windows_) {
    random.shuffle(std::span(order));
    if (first + order[index] < blocks_.size()) chosen.push_back(blocks_[first + order[index]]);
  }
  return chosen;
}

void RowCache::load(const Key& key, Held& held) const {
  constexpr std::size_t blocks_ahead = 16;
  const std::vector<Block> blocks = blocks_of(key);
  held.key.reset();
  clear(held.arrays);
  for (std::size_t b = 0, expected = 0; b < blocks.size(); ++b) {
    for (; expected < std::min(b + blocks_ahead, blocks.size()); ++expected) {
      const auto& [offset, sizes] = blocks[expected];
      file_->expect(offset, std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}));
    }
    for (std::size_t part = 0, offset = blocks[b].offset; part < parts; ++part) {
      const std::size_t size = blocks[b].sizes.at(part);
      file_->read(std::exchange(offset, offset + size), {held.arrays.at(part).extend(size), size});
    }
  }
  number_rows(held);
  weigh_rows(held);
  held.key = key;
}

void RowCache::number_rows(Held& held) const {
  held.rows.resize(held.arrays[weights].size() / sizeof(float));
  std::iota(held.rows.data(), held.rows.data() + held.rows.size(), 0);
  if (!is_given(form_.sparse)) return;
  const auto sizes = values_in<std::uint32_t>(held.arrays[lengths]);
  held.starts.resize(sizes.size() + 1);
  std::inclusive_scan(sizes.begin(), sizes.end(), held.starts.data() + 1, std::plus(),
                      std::int64_t{0});
}

void RowCache::weigh_rows(Held& held) const {
  const auto labels = values_in<std::int32_t>(held.arrays[targets]);
  const auto values = values_in<float>(held.arrays[weights]);
  for (std::size_t r = 0; r < values.size(); ++r)
    values[r] *= weight_factors_[has_labels_ ? labels[r] : 0];
}

Dataset RowCache::view(const Held& held) const {
  const Arrays& arrays = held.arrays;
  const std::size_t count = held.rows.size();
  Dataset data{.scaling = &scaling_,
               .target_stride = form_.target_stride,
               .weights = values_in<const float>(arrays[weights]),
               .positive_weights = positive_weights_,
               .device_copies = file_ ? nullptr : &device_copies_};
  if (is_given(form_.sparse)) {
    data.sparse = {held.starts.data(), values_in<const std::int32_t>(arrays[indices]).data(),
                   values_in<const float>(arrays[features]).data(), count, form_.sparse.columns};
  } else {
    data.features = {form_.features.values, count, form_.features.columns};
    std::visit([&]<class T>(T*& values) { values = values_in<T>(arrays[features]).data(); },
               data.features.values);
  }
  if (has_labels_) data.labels = values_in<const std::int32_t>(arrays[targets]);
  if (!has_labels_) data.targets = values_in<const float>(arrays[targets]).data();
  return data;
}

std::size_t RowCache::rows_in(std::uint64_t pass, std::size_t index) const {
  if (!file_) return rows_;
  std::size_t rows = 0;
  for (const Block& block : blocks_of(key_of(pass, index)))
    rows += block.sizes[weights] / sizeof(float);
  return rows;
}

RowCache::Window RowCache::window(std::optional<std::uint64_t> pass, std::size_t index) {
  if (file_) {
    const Key key = key_of(pass, index);
    if (reading_.valid()) reading_.get();
    if (held_[1].key != key) load(key, held_[1]);
    std::swap(held_[0], held_[1]);
    Key next(key.first, (index + 1) % windows_);
    if (next.first && next.second == 0) ++*next.first;
    if (held_[1].key != next)
      reading_ = std::async(std::launch::async, [this, next] { load(next, held_[1]); });
  }
  Dataset data = view(held_[0]);
  if (is_packed_) data.take_as_packed();
  return {data, held_[0].rows.span()};
}

}  // namespace polytome
