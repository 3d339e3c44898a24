#include "stream/sampler.hpp"

#include <xxhash.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/limits.hpp"
#include "base/packing.hpp"
#include "base/random.hpp"
#include "stream/distinct_count.hpp"
#include "stream/extremes.hpp"
#include "stream/relatives.hpp"

namespace polytome {
namespace {

/// Packs a row into bytes: its place, its numbers or entries, its texts, and then its gaps.
std::string pack_row(const Chunk& chunk, std::size_t r) {
  std::string row;
  pack(row, &chunk.places[r], 1);
  if (const SparseMatrix& sparse = chunk.sparse; is_given(sparse)) {
    pack(row, sparse.indices + sparse.starts[r], sparse.starts[r + 1] - sparse.starts[r]);
    pack(row, sparse.values + sparse.starts[r], sparse.starts[r + 1] - sparse.starts[r]);
  } else {
    const std::size_t count = chunk.numbers.columns;
    std::visit(
        [&](const auto* values) {
          pack(row, reinterpret_cast<const char*>(values + r * count), count * sizeof *values);
        },
        chunk.numbers.values);
  }
  for (const std::string_view text : chunk.texts.subspan(r * chunk.text_slots, chunk.text_slots))
    pack(row, text.data(), text.size());
  for (const Chunk::Gap& gap : chunk.gaps) {
    if (gap.row != r) continue;
    pack(row, &gap.slot, 1);
    pack(row, gap.text.data(), gap.text.size());
  }
  row.shrink_to_fit();
  return row;
}

std::size_t place_of(std::string_view row) { return unpack_one<std::size_t>(row); }

}  // namespace

class Sampler::SampleReader final : public Reader {
 public:
  SampleReader(const Sampler& plan, Open open_part, Survey survey, ThreadPool& pool)
      : plan_(plan),
        open_part_(std::move(open_part)),
        survey_(survey),
        part_(open_part_()),
        pool_(pool.size()) {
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
      chunk.row_places[r] = unpack_one<std::size_t>(row);
      if (header_.sparse) {
        unpack_into(row, chunk.entries.indices);
        unpack_into(row, chunk.entries.values);
        chunk.entries.end_row();
      } else {
        unpack_into(row, chunk.bytes);
      }
      for (std::size_t slot = 0; slot < chunk.text_slots; ++slot)
        chunk.views[r * chunk.text_slots + slot] = unpack_bytes(row);
      while (!row.empty())
        chunk.gaps.push_back({r, unpack_one<std::size_t>(row), unpack_bytes(row)});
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

  /// A blank list of labels says that the row has none of them, and so counts as a label.
  [[nodiscard]] std::vector<bool> labelled_rows(const Chunk& chunk) const {
    std::vector<bool> labelled(chunk.rows,
                               survey_ == Survey::none || plan_.separator_ || header_.sparse);
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      for (std::size_t j = 0; j < selection_.labels && !labelled[r]; ++j)
        labelled[r] = !chunk.text(r, selection_.first_label + j).empty();
    }
    return labelled;
  }

  void consider(const Chunk& chunk, std::size_t r, bool is_labelled) {
    const std::uint64_t draw = Random(0, Stream::permutation, chunk.places[r]).next() / 2 +
                               (is_labelled ? 0 : std::uint64_t{1} << 63);
    if (heap_.size() < most_rows_ || draw < heap_[0].first) {
      heap_.emplace_back(draw, pack_row(chunk, r));
      std::ranges::push_heap(heap_);
      if (heap_.size() > most_rows_) {
        std::ranges::pop_heap(heap_);
        heap_.pop_back();
      }
    }
    for (std::size_t slot = 0; slot < distinct_.size(); ++slot)
      distinct_[slot].add(XXH3_64bits(chunk.text(r, slot).data(), chunk.text(r, slot).size()));
    // Several target columns are 0 or 1, and name their labels themselves.
    std::string_view labels = selection_.labels == 1 ? chunk.text(r, selection_.first_label) : "";
    const std::string separator = plan_.separator_.value_or(header_.sparse ? "," : "");
    // One row that lists several labels makes a LIBSVM file multi-label.
    if (survey_ != Survey::none && !separator.empty() && labels.contains(separator))
      nominate("\nseveral", draw, chunk, r);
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

  /// Adds these rows, and those that the other processes bring, to the sample.
  void add_rows(std::vector<std::string> rows) {
    if (plan_.group_ != nullptr) {
      std::string own;
      for (const std::string& row : std::exchange(rows, {})) pack(own, row.data(), row.size());
      for (const std::string& bytes : plan_.group_->gather(own)) {
        for (std::string_view left = bytes; !left.empty();) rows.emplace_back(unpack_bytes(left));
      }
    }
    rows_.append_range(std::views::as_rvalue(rows));
    std::ranges::sort(rows_, {}, place_of);
    rows_.erase(std::ranges::unique(rows_, {}, place_of).begin(), rows_.end());
  }

  [[nodiscard]] Relatives sought_relatives() const {
    const auto rows = static_cast<double>(header_.sample.population);
    if (survey_ != Survey::subjects || header_.sparse || rows_.size() == header_.sample.population)
      return {0, {}};
    std::vector<bool> repeats(selection_.first_label);
    for (std::size_t slot = 0; slot < repeats.size(); ++slot)
      repeats[slot] = distinct_[slot].estimate() < 0.95 * rows;
    return {selection_.numbers.size(), repeats};
  }

  /// Adds the rows that a random draw misses: outliers, without which a column's scale or type
  /// could be far wrong, and the Relatives of some rows.
  void add_telling_rows(const Extremes& of_all) {
    Extremes of_sample(selection_.numbers.size(), selection_.texts.size());
    Relatives relatives = sought_relatives();
    for (Chunk chunk; fetch(chunk);) {
      decode(chunk);
      of_sample.add(chunk, labelled_rows(chunk));
      relatives.add_sampled(chunk);
    }
    fetched_ = 0;
    const std::flat_set<std::size_t> outliers = of_all.missed_by(of_sample, most_rows_ / 2);
    if (!relatives.choose_values() && outliers.empty()) return;
    std::vector<std::string> rows;
    read_chunks(*open_part_(), selection_, pool_, {},
                [&](const Chunk& chunk, std::size_t /*worker*/) {
                  for (std::size_t r = 0; r < chunk.rows; ++r) {
                    if (relatives.claim(chunk, r) || outliers.contains(chunk.places[r]))
                      rows.push_back(pack_row(chunk, r));
                  }
                });
    add_rows(std::move(rows));
  }

  void pool_distinct_counts(Group& group) {
    std::string own;
    for (const DistinctCount& count : distinct_)
      pack(own, count.lowest().data(), count.lowest().size());
    for (const std::string& bytes : group.gather(own)) {
      std::string_view left = bytes;
      for (DistinctCount& count : distinct_) {
        Buffer<std::uint64_t> hashes;
        unpack_into(left, hashes);
        for (const std::uint64_t hash : hashes.span()) count.add(hash);
      }
    }
  }

  void draw_sample() {
    const std::size_t row_bytes = 100 + 8 * selection_.numbers.size() +
                                  60 * selection_.texts.size() + (header_.sparse ? 1000 : 0);
    most_rows_ = std::clamp<std::size_t>(plan_.most_bytes_ / row_bytes, 500, 500'000);
    header_.sample.is_surveyed = survey_ >= Survey::all;
    if (header_.sample.is_surveyed) distinct_.resize(selection_.texts.size());
    Extremes extremes(selection_.numbers.size(), selection_.texts.size());
    std::array<double, 2> counts{};  // These count all the rows, and the labelled ones.
    read_chunks(*std::exchange(part_, {}), selection_, pool_, {},
                [&](const Chunk& chunk, std::size_t /*worker*/) {
                  const std::vector<bool> labelled = labelled_rows(chunk);
                  counts[0] += static_cast<double>(chunk.rows);
                  counts[1] += static_cast<double>(std::ranges::count(labelled, true));
                  extremes.add(chunk, labelled);
                  for (std::size_t r = 0; r < chunk.rows; ++r) consider(chunk, r, labelled[r]);
                });
    if (Group* group = plan_.group_) {
      group->sum(counts);
      agree_on_draws(*group);
      pool_distinct_counts(*group);
      extremes.merge_over(*group);
    }
    header_.sample.population = static_cast<std::size_t>(counts[0]);
    header_.sample.labelled_population = static_cast<std::size_t>(counts[1]);
    for (std::size_t slot = 0; slot < distinct_.size(); ++slot)
      header_.hints[selection_.texts[slot]].distinct = distinct_[slot].estimate();
    std::vector<std::string> rows;
    for (Drawn& row : std::exchange(heap_, {})) rows.push_back(std::move(row.second));
    add_rows(std::exchange(rows, {}));
    const auto places = std::views::transform(place_of);
    const std::vector<std::size_t> drawn(std::from_range, rows_ | places);
    for (auto& [key, row] : std::exchange(nominees_, {})) rows.push_back(std::move(row.second));
    add_rows(std::move(rows));
    if (!header_.sample.is_surveyed) return;
    add_telling_rows(extremes);
    std::vector<std::size_t> added;
    std::ranges::set_difference(rows_ | places, drawn, std::back_inserter(added));
    header_.sample.added = std::flat_set(std::move(added));
  }

  const Sampler& plan_;
  Open open_part_;
  Survey survey_;
  std::unique_ptr<Reader> part_;  // This is null once the part has been read.
  ThreadPool pool_;
  std::size_t most_rows_ = 0;
  std::vector<Drawn> heap_;  // The highest draw is on top.
  std::map<std::string, Drawn, std::less<>> nominees_;
  std::vector<DistinctCount> distinct_;  // There is one for each text slot.
  std::vector<std::string> rows_;
  std::size_t fetched_ = 0;
};

std::unique_ptr<Reader> Sampler::sample(Open open_part, Survey survey, ThreadPool& pool) const {
  return std::make_unique<SampleReader>(*this, std::move(open_part), survey, pool);
}

}  // namespace polytome
