#include "store/json.hpp"

#include "base/limits.hpp"

namespace polytome {

std::size_t count_from(const nlohmann::json& json) {
  if (!json.is_number_unsigned()) fail("a count is not a whole number");
  return json.get<std::size_t>();
}

nlohmann::json parse_json(std::string_view text) {
  // The library copies and prints by recursion, and its depth callback takes quadratic time.
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > limits::json_depth) {
      fail("JSON is nested more than {} deep", limits::json_depth);
    }
  }
  auto json = nlohmann::json::parse(text, nullptr, false);
  if (json.is_discarded()) fail("{} is not JSON", quote(text));
  return json;
}

}  // namespace polytome
