#pragma once

#include <array>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "base/scratch_file.hpp"
#include "data/dataset.hpp"

namespace polytome {

/// Stores encoded rows, of which one window at a time is in memory. Rows that fit in one window
/// never go to the disk.
///
/// Rows are shuffled a window at a time as they come, and written as blocks. A shuffled pass fills
/// each window with one random block from each stretch of the file, so that every window is an even
/// sample even of data that was sorted by class.
class RowCache {
 public:
  struct Plan {
    std::size_t window_bytes = 0;  // Two windows are held.
    bool shuffles = true;
    std::uint64_t seed = 0;
    std::optional<std::string> folder;
  };

  explicit RowCache(Plan plan) : plan_(std::move(plan)) {}

  /// Copies row `r`. All rows must have one form, with float or byte features, and a weight.
  void add(const Dataset& data, std::size_t r);
  /// Says that the sparse rows which are added are the packed form of dense ones.
  void serve_packed() { is_packed_ = true; }
  /// Follows the last `add`. Later windows have this scaling, and each row's weight is multiplied
  /// by its class's factor or, for multi-label, by the only one.
  void finish(Scaling scaling, std::vector<float> weight_factors,
              std::vector<float> positive_weights);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t windows() const { return windows_; }
  /// Returns a hash of every row, which depends on the order in which they were added.
  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  /// Returns null if there is one window.
  [[nodiscard]] const ScratchFile* file() const { return file_.get(); }

  struct Window {
    Dataset data;
    Rows rows;
  };
  /// Returns a window that is valid until the next call, and starts reading the one after it. Each
  /// `pass` has a different order; without a pass, the order is the file's.
  Window window(std::optional<std::uint64_t> pass, std::size_t index);
  /// Returns the number of rows that `window` would give, without reading them.
  [[nodiscard]] std::size_t rows_in(std::uint64_t pass, std::size_t index) const;

 private:
  enum Part : std::uint8_t { features, targets, weights, lengths, indices, parts };
  /// Holds the bytes of each part. For sparse rows, `features` holds the entries' values.
  using Arrays = std::array<Buffer<char>, parts>;
  using Key = std::pair<std::optional<std::uint64_t>, std::size_t>;

  struct Block {
    std::size_t offset = 0;
    std::array<std::size_t, parts> sizes{};
  };

  struct Held {
    Arrays arrays;
    Buffer<std::int64_t> starts;
    Buffer<std::uint32_t> rows;
    std::optional<Key> key;
  };

  static std::size_t bytes_of(const Arrays& arrays);
  static void clear(Arrays& arrays);
  void append_row(const Dataset& data, std::size_t r, Arrays& to) const;
  void write_staged();
  [[nodiscard]] Key key_of(std::optional<std::uint64_t> pass, std::size_t index) const {
    return {plan_.shuffles ? pass : std::nullopt, index};
  }
  [[nodiscard]] std::vector<Block> blocks_of(const Key& key) const;
  void load(const Key& key, Held& held) const;
  void number_rows(Held& held) const;
  void weigh_rows(Held& held) const;
  [[nodiscard]] Dataset view(const Held& held) const;

  Plan plan_;
  Dataset form_;  // Only this dataset's shapes and types are used.
  bool has_labels_ = false;
  bool is_packed_ = false;
  Scaling scaling_;
  std::vector<float> weight_factors_;
  std::vector<float> positive_weights_;
  std::size_t rows_ = 0;
  std::size_t windows_ = 1;
  std::uint64_t hash_ = 0;
  std::unique_ptr<ScratchFile> file_;
  std::vector<Block> blocks_;
  std::array<Held, 2> held_;  // The first is served, or gathers rows; the second is being read.
  std::future<void> reading_;
  mutable DeviceCopies device_copies_;
};

}  // namespace polytome
