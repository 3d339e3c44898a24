// Optional libraries are linked into modules, which load on first use.
#pragma once

#include <string>

namespace polytome {

/// Returns the address of a function of polytome-`name`.so, or null. If the module is there but
/// does not load, `problem` gets the reason.
void* module_function(const std::string& name, const char* function, std::string& problem);

}  // namespace polytome
