#include "base/modules.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace polytome {

void* module_function(const std::string& name, const char* function, std::string& problem) {
  // A module lies near the program, or near the Python extension that holds this code.
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&module_function), &own);
  for (const std::filesystem::path holder : {own.dli_fname, "/proc/self/exe"}) {
    for (const char* folder : {".", "../lib/polytome", "../polytome"}) {
      std::error_code absent;
      const auto module =
          canonical(holder, absent).parent_path() / folder / ("polytome-" + name + ".so");
      if (absent || (holder != "/proc/self/exe" && holder.extension() != ".so") ||
          !exists(module, absent))
        continue;
      if (void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL))
        return dlsym(library, function);
      problem = dlerror();
    }
  }
  return nullptr;
}

}  // namespace polytome
