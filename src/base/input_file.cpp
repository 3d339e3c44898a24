#include "base/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

[[noreturn]] void cannot_read(const std::string& name) {
  const int error = errno;
  throw FileError(fmt::format("cannot read {}: {}", name, std::generic_category().message(error)),
                  error);
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : printable(path.string(), 4096)) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) cannot_read(name_);
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });
  source_ = [descriptor, closer, name = name_](char* out, std::size_t count) {
    std::size_t done = 0;
    for (ssize_t got = 1; done < count && got != 0; done += std::max<ssize_t>(got, 0)) {
      got = ::read(descriptor, out + done, count - done);
      if (got < 0 && errno != EINTR) cannot_read(name);
    }
    return done;
  };
}

InputFile InputFile::of_bytes(std::string name, std::string_view bytes) {
  return {std::move(name), [bytes](char* out, std::size_t count) mutable {
            count = bytes.copy(out, count);
            bytes.remove_prefix(count);
            return count;
          }};
}

std::string_view InputFile::peek(std::size_t count) {
  if (const std::size_t held = peeked_.size() - taken_; held < count) {
    peeked_.erase(0, std::exchange(taken_, 0));
    peeked_.resize(count);
    peeked_.resize(held + source_(peeked_.data() + held, count - held));
  }
  return std::string_view(peeked_).substr(taken_, count);
}

std::size_t InputFile::read(char* out, std::size_t count) {
  const std::size_t held = peeked_.copy(out, count, taken_);
  taken_ += held;
  return held == count ? held : held + source_(out + held, count - held);
}

void InputFile::apply(Filter filter, std::string what) {
  struct State {
    InputFile input;
    std::string output;
    std::size_t taken = 0;
    bool may_end = true;
  };
  const auto state = std::make_shared<State>(State{std::move(*this)});
  const auto refill = [state, filter = std::move(filter), what = std::move(what)] {
    state->output.clear();
    state->taken = 0;
    while (state->output.empty()) {
      const std::string_view offered = state->input.peek(std::size_t{16} << 10);
      std::string_view rest = offered;
      const bool may_end = filter(rest, state->output);
      state->input.skip(offered.size() - rest.size());
      if (rest.size() == offered.size() && state->output.empty()) {
        if (state->may_end && rest.empty()) return false;
        fail("{}: the {} is cut short; copy or download the file again", state->input.name(), what);
      }
      state->may_end = may_end;
    }
    return true;
  };
  *this = InputFile(state->input.name(), [state, refill](char* out, std::size_t count) {
    std::size_t done = 0;
    while (done < count && (state->taken < state->output.size() || refill())) {
      const std::size_t copied = state->output.copy(out + done, count - done, state->taken);
      state->taken += copied;
      done += copied;
    }
    return done;
  });
}

}  // namespace polytome
