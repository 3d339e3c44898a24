#include "readers/parquet.hpp"

#include <dlfcn.h>

#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "readers/arrow.hpp"

namespace polytome {
namespace {

using OpenParquet = int (*)(const char* path, ArrowArrayStream* out, char* problem,
                            std::size_t room);

/// It lies beside the program or the Python module that holds this code, or in lib/polytome.
OpenParquet load_module(const std::string& source) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&load_module), &own);
  std::string problem = "this Polytome was built without Arrow";
  for (const std::filesystem::path holder : {own.dli_fname, "/proc/self/exe"}) {
    for (const char* folder : {".", "../lib/polytome"}) {
      std::error_code absent;
      const auto module = canonical(holder, absent).parent_path() / folder / "polytome-parquet.so";
      if (absent || (holder != "/proc/self/exe" && holder.extension() != ".so") ||
          !exists(module, absent))
        continue;
      if (void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL))
        return reinterpret_cast<OpenParquet>(dlsym(library, "polytome_open_parquet"));
      problem = dlerror();
    }
  }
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
