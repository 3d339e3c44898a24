#include "readers/reader.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <mutex>

#include "base/limits.hpp"
#include "data/numbers.hpp"

namespace polytome {

void Reader::put_number(Chunk& chunk, std::size_t row, std::size_t slot,
                        std::string_view cell) const {
  const std::size_t column = selection_.numbers[slot];
  const NumberCell number = read_number(cell, header_.hints[column].decimal);
  if (is_unusable(number))
    refuse_number(cell_name(header_, chunk.places[row], column), cell, number);
  chunk.doubles[row * selection_.numbers.size() + slot] = number.value;
  if (!std::isnan(number.value)) return;
  chunk.gaps.push_back({row, slot, number.kind == NumberCell::Kind::missing ? "" : cell});
}

void Reader::check_numbers(Chunk& chunk) const {
  const std::size_t slots = selection_.numbers.size();
  for (std::size_t i = 0; i < chunk.doubles.size(); ++i) {
    if (std::abs(chunk.doubles[i]) <= limits::magnitude) continue;
    put_number(chunk, i / slots, i % slots, fmt::to_string(chunk.doubles[i]));
  }
}

void read_chunks(Reader& reader, const Selection& selection, ThreadPool& pool,
                 const ChunkVisitor& process, const ChunkVisitor& commit) {
  reader.select(selection);
  std::mutex fetch_mutex;
  std::size_t fetched = 0;
  std::atomic<bool> no_more = false;
  std::mutex commit_mutex;
  std::condition_variable turn;
  std::size_t committed = 0;
  std::exception_ptr first_error;

  pool.run(pool.size(), [&](std::size_t /*task*/, std::size_t worker) {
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
