#include "readers/parquet.hpp"

#include <array>

#include "base/fail.hpp"
#include "base/modules.hpp"
#include "base/text.hpp"
#include "readers/arrow.hpp"

namespace polytome {
namespace {

using OpenParquet = int (*)(const char* path, ArrowArrayStream* out, char* problem,
                            std::size_t room);

OpenParquet load_module(const std::string& source) {
  std::string problem = "this Polytome was built without Arrow";
  if (void* function = module_function("parquet", "polytome_open_parquet", problem))
    return reinterpret_cast<OpenParquet>(function);
  fail(
      "{} is a Parquet file, which needs Arrow C++, but {}; save it as CSV, or build with "
      "-DPOLYTOME_ARROW=FOLDER",
      source, problem);
}

}  // namespace

std::unique_ptr<Reader> open_parquet(const std::filesystem::path& path, const std::string& source,
                                     const ReadOptions& options) {
  static const OpenParquet open = load_module(source);
  const auto start = [&](ArrowArrayStream* stream) {
    std::array<char, 400> problem{};
    if (open(path.c_str(), stream, problem.data(), problem.size()) != 0)
      fail("cannot read {} as Parquet: {}", source, printable(problem.data(), problem.size()));
  };
  return open_arrow(start, source, options);
}

}  // namespace polytome
