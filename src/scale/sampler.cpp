#include "scale/sampler.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/limits.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

template <class T>
void put(std::string& out, const T* values, std::size_t count) {
  out.append(reinterpret_cast<const char*>(&count), sizeof count);
  if (count > 0) out.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

/// The bytes of what `put` wrote next.
template <class T = char>
std::string_view take(std::string_view& in) {
  std::size_t count = 0;
  in.remove_prefix(in.copy(reinterpret_cast<char*>(&count), sizeof count));
  const std::string_view bytes = in.substr(0, count * sizeof(T));
  in.remove_prefix(bytes.size());
  return bytes;
}

template <class T>
void take_into(std::string_view& in, Buffer<T>& values) {
  const std::string_view bytes = take<T>(in);
  bytes.copy(reinterpret_cast<char*>(values.extend(bytes.size() / sizeof(T))), bytes.size());
}

/// A row as bytes: its place, its numbers or entries, its texts, and then its gaps.
std::string pack_row(const Chunk& chunk, std::size_t r) {
  std::string row;
  put(row, &chunk.places[r], 1);
  if (const SparseMatrix& sparse = chunk.sparse; is_given(sparse)) {
    put(row, sparse.indices + sparse.starts[r], sparse.starts[r + 1] - sparse.starts[r]);
    put(row, sparse.values + sparse.starts[r], sparse.starts[r + 1] - sparse.starts[r]);
  } else {
    const std::size_t count = chunk.numbers.columns;
    std::visit(
        [&](const auto* values) {
          put(row, reinterpret_cast<const char*>(values + r * count), count * sizeof *values);
        },
        chunk.numbers.values);
  }
  for (const std::string_view text : chunk.texts.subspan(r * chunk.text_slots, chunk.text_slots))
    put(row, text.data(), text.size());
  for (const Chunk::Gap& gap : chunk.gaps) {
    if (gap.row != r) continue;
    put(row, &gap.slot, 1);
    put(row, gap.text.data(), gap.text.size());
  }
  row.shrink_to_fit();
  return row;
}

std::size_t take_count(std::string_view& in) {
  std::size_t value = 0;
  take<std::size_t>(in).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::size_t place_of(std::string_view row) { return take_count(row); }

}  // namespace

class Sampler::SampleReader final : public Reader {
 public:
  SampleReader(const Sampler& plan, std::unique_ptr<Reader> share, ThreadPool& pool)
      : plan_(plan), part_(std::move(share)), pool_(pool.size()) {
    header_ = part_->header();
  }

  bool fetch(Chunk& chunk) override {
    if (part_) draw_sample();
    chunk.rows = std::min<std::size_t>(rows_.size() - fetched_, 64);
    chunk.offsets = {fetched_};
    fetched_ += chunk.rows;
    return chunk.rows > 0;
  }

  void decode(Chunk& chunk) const override {
    chunk.row_places.resize(chunk.rows);
    chunk.prepare(selection_);
    chunk.entries.clear();
    chunk.bytes.resize(0);
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      std::string_view row = rows_[chunk.offsets[0] + r];
      chunk.row_places[r] = take_count(row);
      if (header_.sparse) {
        take_into(row, chunk.entries.indices);
        take_into(row, chunk.entries.values);
        chunk.entries.end_row();
      } else {
        take_into(row, chunk.bytes);
      }
      for (std::size_t slot = 0; slot < chunk.text_slots; ++slot)
        chunk.views[r * chunk.text_slots + slot] = take(row);
      while (!row.empty()) chunk.gaps.push_back({r, take_count(row), take(row)});
    }
    if (header_.sparse) chunk.sparse = chunk.entries.view(limits::feature_index + 1);
    const std::size_t numbers = chunk.rows * chunk.numbers.columns;
    if (numbers == 0) return;
    const void* values = chunk.bytes.data();
    if (chunk.bytes.size() == numbers)
      chunk.numbers.values = static_cast<const std::uint8_t*>(values);
    if (chunk.bytes.size() == numbers * sizeof(float))
      chunk.numbers.values = static_cast<const float*>(values);
    if (chunk.bytes.size() == numbers * sizeof(double))
      chunk.numbers.values = static_cast<const double*>(values);
  }

 private:
  using Drawn = std::pair<std::uint64_t, std::string>;

  /// Keeps the row if it ranks lowest so far among those with this key.
  void nominate(std::string_view key, std::uint64_t rank, const Chunk& chunk, std::size_t r) {
    const auto found = nominees_.find(key);
    if (found == nominees_.end() && nominees_.size() <= limits::classes + 2)
      nominees_.emplace(key, Drawn(rank, pack_row(chunk, r)));
    if (found != nominees_.end() && rank < found->second.first)
      found->second = {rank, pack_row(chunk, r)};
  }

  void consider(const Chunk& chunk, std::size_t r) {
    const std::uint64_t draw = Random(0, Stream::permutation, chunk.places[r]).next();
    if (heap_.size() < most_rows_ || draw < heap_[0].first) {
      heap_.emplace_back(draw, pack_row(chunk, r));
      std::ranges::push_heap(heap_);
      if (heap_.size() > most_rows_) {
        std::ranges::pop_heap(heap_);
        heap_.pop_back();
      }
    }
    // Several target columns are 0 or 1, and name their labels themselves.
    std::string_view labels = selection_.labels == 1 ? chunk.text(r, selection_.first_label) : "";
    const std::string separator = plan_.separator_.value_or(header_.sparse ? "," : "");
    while (!labels.empty()) {
      const std::size_t end =
          separator.empty() ? labels.size() : std::min(labels.find(separator), labels.size());
      nominate(labels.substr(0, end), draw, chunk, r);
      labels.remove_prefix(std::min(end + separator.size(), labels.size()));
    }
    if (const SparseMatrix& sparse = chunk.sparse;
        is_given(sparse) && sparse.starts[r + 1] > sparse.starts[r]) {
      const auto [lowest, highest] = std::minmax_element(sparse.indices + sparse.starts[r],
                                                         sparse.indices + sparse.starts[r + 1]);
      nominate("\nlowest", *lowest, chunk, r);
      nominate("\nhighest", limits::feature_index - *highest, chunk, r);
    }
  }

  /// Drops the rows that the group's lowest draws leave out.
  void agree_on_draws(Group& group) {
    std::string own;
    for (const Drawn& row : heap_)
      own.append(reinterpret_cast<const char*>(&row.first), sizeof row.first);
    Buffer<std::uint64_t> all;
    for (const std::string& bytes : group.gather(own))
      bytes.copy(reinterpret_cast<char*>(all.extend(bytes.size() / sizeof(std::uint64_t))),
                 bytes.size());
    if (all.size() <= most_rows_) return;
    std::ranges::nth_element(all.span(),
                             all.span().begin() + static_cast<std::ptrdiff_t>(most_rows_));
    std::erase_if(heap_, [&](const Drawn& row) { return row.first >= all[most_rows_]; });
  }

  void pool_rows(Group& group) {
    std::string own;
    for (const std::string& row : std::exchange(rows_, {})) put(own, row.data(), row.size());
    for (const std::string& bytes : group.gather(own)) {
      for (std::string_view left = bytes; !left.empty();) rows_.emplace_back(take(left));
    }
    auto total = static_cast<double>(header_.population);
    group.sum({&total, 1});
    header_.population = static_cast<std::size_t>(total);
  }

  void draw_sample() {
    const std::size_t row_bytes = 100 + 8 * selection_.numbers.size() +
                                  60 * selection_.texts.size() + (header_.sparse ? 1000 : 0);
    most_rows_ = std::clamp<std::size_t>(plan_.most_bytes_ / row_bytes, 500, 500'000);
    read_chunks(*std::exchange(part_, {}), selection_, pool_, {},
                [&](const Chunk& chunk, std::size_t /*worker*/) {
                  header_.population += chunk.rows;
                  for (std::size_t r = 0; r < chunk.rows; ++r) consider(chunk, r);
                });
    if (plan_.group_ != nullptr) agree_on_draws(*plan_.group_);
    for (Drawn& row : std::exchange(heap_, {})) rows_.push_back(std::move(row.second));
    for (auto& [key, row] : std::exchange(nominees_, {})) rows_.push_back(std::move(row.second));
    if (plan_.group_ != nullptr) pool_rows(*plan_.group_);
    std::ranges::sort(rows_, {}, place_of);
    rows_.erase(
        std::ranges::unique(rows_, {}, [](const auto& row) { return place_of(row); }).begin(),
        rows_.end());
  }

  const Sampler& plan_;
  std::unique_ptr<Reader> part_;  // Null once it has been read.
  ThreadPool pool_;
  std::size_t most_rows_ = 0;
  std::vector<Drawn> heap_;  // with the highest draw on top
  std::map<std::string, Drawn, std::less<>> nominees_;
  std::vector<std::string> rows_;
  std::size_t fetched_ = 0;
};

std::unique_ptr<Reader> Sampler::sample(std::unique_ptr<Reader> share, ThreadPool& pool) const {
  return std::make_unique<SampleReader>(*this, std::move(share), pool);
}

}  // namespace polytome
