#include "readers/reader.hpp"

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/fail.hpp"
#include "readers/csv.hpp"
#include "readers/idx.hpp"

namespace polytome {
namespace {

void refuse_other_formats(InputFile& file) {
  using namespace std::string_view_literals;
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> signatures{{
      {"PK\3\4", "a zip archive or an Excel workbook"},
      {"\xd0\xcf\x11\xe0", "an Excel 97-2003 workbook"},
      {"PAR1\x15", "a Parquet file"},
      {"\x93NUMPY", "a NumPy array"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd"},
      {"\3757zXZ", "compressed with xz"},
      {"BZh91", "compressed with bzip2"},
      {"\x89PNG", "a PNG image"},
      {"\xff\xd8\xff", "a JPEG image"},
      {"\xff\xfe", "UTF-16 text"},
      {"\xfe\xff", "UTF-16 text"},
  }};
  const std::string_view start = file.peek(32);
  if (start.find("{\"__metadata__\"") == 8) {
    fail("{} is a model, where data was expected; check the order of the arguments", file.name());
  }
  for (const auto& [signature, format] : signatures) {
    if (start.starts_with(signature)) {
      fail("{} is {}, which cannot be read; save it as CSV in UTF-8", file.name(), format);
    }
  }
  if (start.find('\0') != std::string_view::npos) {
    fail("{} is neither CSV text nor an IDX file", file.name());
  }
}

}  // namespace

std::unique_ptr<Reader> open_reader(const std::filesystem::path& path) {
  InputFile file(path);
  if (looks_like_idx(file.peek(4))) return open_idx(std::move(file), path);
  refuse_other_formats(file);
  return open_csv(std::move(file));
}

void read_chunks(Reader& reader, const Selection& selection, Team& team,
                 const ChunkVisitor& process, const ChunkVisitor& commit) {
  reader.select(selection);
  std::mutex fetch_mutex;
  std::size_t fetched = 0;
  std::atomic<bool> no_more = false;
  std::mutex commit_mutex;
  std::condition_variable turn;
  std::size_t committed = 0;
  std::exception_ptr first_error;

  team.run(team.size(), [&](std::size_t /*task*/, std::size_t worker) {
    for (Chunk chunk;;) {
      std::size_t ticket = 0;
      std::exception_ptr error;
      try {
        std::unique_lock lock(fetch_mutex);
        if (no_more.exchange(true)) return;  // It stays set if fetching ends or fails.
        ticket = fetched++;
        if (!reader.fetch(chunk)) return;
        no_more = false;
        lock.unlock();
        reader.decode(chunk);
        if (process) process(chunk, worker);
      } catch (...) {
        error = std::current_exception();
      }

      std::unique_lock lock(commit_mutex);
      turn.wait(lock, [&] { return committed == ticket; });
      try {
        if (!first_error && !error) commit(chunk, worker);
      } catch (...) {
        error = std::current_exception();
      }
      if (!first_error) first_error = error;
      ++committed;
      turn.notify_all();
      if (first_error) return;
    }
  });
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace polytome
