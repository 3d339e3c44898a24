#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "polytome/train.hpp"

namespace polytome {
namespace {

std::string clock_time(double seconds) {
  const auto whole = static_cast<long long>(std::ceil(std::min(seconds, 1e9)));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string Progress::to_text(double seconds, std::size_t width) const {
  const double done = ratio(static_cast<double>(member) + fraction, members);
  std::string text = members > 1 ? fmt::format("label {}/{}  ", member + 1, members) : "";
  text +=
      full_batch ? fmt::format("iteration {}", epoch) : fmt::format("epoch {}/{}", epoch, epochs);
  text += fmt::format("  loss {:.4f}", scores.loss);
  if (scores.validation_loss) text += fmt::format("  valid {:.4f}", *scores.validation_loss);
  if (!stage.empty()) {
    text = stage;
    if (scores.loss > 0) text += fmt::format("  held-out loss {:.4f}", scores.loss);
  }
  if (done > 0) {
    text += fmt::format("  {} {} left", may_stop_early ? "at most" : "about",
                        clock_time(seconds * (1 - done) / done));
  }
  if (width == 0) return text;

  constexpr std::size_t frame = 3;
  constexpr std::size_t widest_text = 62;
  const std::size_t taken = std::max(text.size(), widest_text) + frame;
  if (width < taken + 5) return text.substr(0, width);
  const std::size_t cells = std::min<std::size_t>(width - taken, 30);
  const auto filled = static_cast<std::size_t>(std::lround(done * static_cast<double>(cells)));
  return fmt::format("[{:-<{}}] {}", std::string(filled, '#'), cells, text);
}

}  // namespace polytome
