#include "readers/shards.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

namespace fs = std::filesystem;

/// Returns this rank's files. Each file, largest first, goes to the rank with the fewest bytes.
std::vector<std::size_t> files_of_rank(std::span<const fs::path> paths, RankPart part) {
  std::vector<std::size_t> files(paths.size());
  std::ranges::iota(files, 0);
  if (part.ranks == 1 || paths.size() < part.ranks) return files;
  std::vector<std::uintmax_t> sizes;
  for (const fs::path& path : paths) {
    std::error_code absent;  // The rank that is given a missing file reports it.
    const std::uintmax_t size = fs::file_size(path, absent);
    sizes.push_back(absent ? 0 : size);
  }
  std::ranges::stable_sort(files, std::greater(), [&](std::size_t file) { return sizes[file]; });
  std::vector<std::uintmax_t> loads(part.ranks);
  std::vector<std::size_t> own;
  for (const std::size_t file : files) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += sizes[file] + 1;
    if (std::cmp_equal(lightest - loads.begin(), part.rank)) own.push_back(file);
  }
  std::ranges::sort(own);
  return own;
}

/// All the chunks must have one type, so bytes become doubles unless every file has them.
void widen_numbers(Chunk& chunk) {
  if (std::holds_alternative<const double*>(chunk.numbers.values)) return;
  const std::size_t count = chunk.numbers.rows * chunk.numbers.columns;
  chunk.doubles.resize(count);
  std::visit([&](const auto* values) { std::copy_n(values, count, chunk.doubles.data()); },
             chunk.numbers.values);
  chunk.numbers.values = chunk.doubles.data();
}

class ShardReader final : public Reader {
 public:
  ShardReader(std::span<const fs::path> paths, const ReadRequest& request, RankPart part)
      : paths_(paths.begin(), paths.end()),
        request_(request),
        files_(files_of_rank(paths, part)),
        chunk_part_(paths.size() < part.ranks ? part : RankPart()),
        first_(open_reader(paths[0], request)) {
    header_ = first_->header();
    if (paths.size() > 1)
      header_.source += fmt::format(" and {}", count_of(paths.size() - 1, "more file"));
    if (header_.named) request_.expected_names = header_.columns;
    request_.expects_header = header_.named;
    const auto has_bytes = [&](const fs::path& path) {
      return fs::is_regular_file(path) && open_reader(path, request_)->header().has_bytes;
    };
    header_.has_bytes = header_.has_bytes && std::ranges::all_of(paths.subspan(1), has_bytes);
    header_.has_byte_pixels = header_.has_byte_pixels && header_.has_bytes;
  }

  bool fetch(Chunk& chunk) override {
    while (true) {
      if (current_ && current_->fetch(chunk)) {
        if (chunks_++ % chunk_part_.ranks != chunk_part_.rank) continue;
        chunk.shard = current_;
        chunk.shard_number = paths_.size() > 1 ? files_[opened_ - 1] + 1 : 0;
        return true;
      }
      if (opened_ == files_.size()) return false;
      const std::size_t file = files_[opened_++];
      current_ = file == 0 ? std::move(first_) : open_reader(paths_[file], request_);
      current_->select(selection_for(current_->header()));
    }
  }

  void decode(Chunk& chunk) const override {
    static_cast<const Reader*>(chunk.shard.get())->decode(chunk);
    for (std::size_t& place : chunk.row_places) place = place_in_shard(chunk.shard_number, place);
    if (!header_.has_bytes) widen_numbers(chunk);
  }

 private:
  [[nodiscard]] Selection selection_for(const Header& other) const {
    const bool by_name = header_.named && other.named && !header_.sparse;
    if (other.sparse != header_.sparse ||
        (!by_name && other.columns.size() != header_.columns.size()))
      fail("{} does not have the columns of {}", other.source, printable(paths_[0].string(), 4096));
    Selection selection = selection_;
    std::unordered_map<std::string_view, std::size_t> positions;
    for (std::size_t j = 0; by_name && j < other.columns.size(); ++j)
      positions.emplace(other.columns[j], j);
    for (auto* slots : {&selection.numbers, &selection.texts}) {
      for (std::size_t& column : *slots) {
        if (!by_name) break;
        const auto found = positions.find(header_.columns[column]);
        if (found == positions.end())
          fail("{} lacks the column {}, which {} has", other.source, quote(header_.columns[column]),
               printable(paths_[0].string(), 4096));
        // Dates are read later, in one order for all the files.
        const auto order = other.hints[found->second].date_order;
        if (order && header_.hints[column].date_order.value_or(*order) != *order)
          fail("{} writes the dates of {} in another order than the first file", other.source,
               quote(found->first));
        column = found->second;
      }
    }
    return selection;
  }

  std::vector<fs::path> paths_;
  ReadRequest request_;
  std::vector<std::size_t> files_;
  RankPart chunk_part_;
  std::unique_ptr<Reader> first_;
  std::shared_ptr<Reader> current_;
  std::size_t opened_ = 0;
  std::size_t chunks_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_shards(std::span<const fs::path> paths, const ReadRequest& request,
                                    RankPart part) {
  if (paths.size() == 1 && part.ranks == 1) return open_reader(paths[0], request);
  return std::make_unique<ShardReader>(paths, request, part);
}

std::vector<fs::path> find_tables(std::span<const fs::path> paths) {
  std::vector<fs::path> tables;
  for (const fs::path& path : paths) {
    if (std::error_code absent; path == "-" || !fs::is_directory(path, absent)) {
      if (is_picture_file(path)) return {};
      tables.push_back(path);
      continue;
    }
    const std::size_t before = tables.size();
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      // Spark and Dask leave files such as _SUCCESS and _metadata.
      if (const std::string name = entry.path().filename();
          name.starts_with('.') ||
          (name.starts_with('_') && entry.is_regular_file() && !is_picture_file(entry.path())))
        continue;
      if (!entry.is_regular_file() || is_picture_file(entry.path())) return {};
      tables.push_back(entry.path());
    }
    if (tables.size() == before) return {};
    std::ranges::sort(std::span(tables).subspan(before));
  }
  return tables;
}

}  // namespace polytome
