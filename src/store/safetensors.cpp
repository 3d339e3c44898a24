#include "store/safetensors.hpp"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "store/json.hpp"

namespace polytome {
namespace {

static_assert(std::endian::native == std::endian::little);

// The checksum has a fixed place, so that it is verified before anything is parsed.
constexpr std::size_t length_size = 8;
constexpr std::string_view opening = R"({"__metadata__":{"checksum":")";
constexpr std::size_t checksum_digits = 16;
static_assert(signature_size == length_size + opening.size());

/// Returns the XXH64 of the bytes after the checksum, seeded with the XXH64 of those before it.
std::string checksum_of(std::string_view bytes) {
  const std::string_view rest = bytes.substr(signature_size + checksum_digits);
  return fmt::format("{:016x}",
                     XXH64(rest.data(), rest.size(), XXH64(bytes.data(), signature_size, 0)));
}

}  // namespace

std::string_view TensorFile::bytes_of(const std::string& name, std::string_view type,
                                      std::size_t element_size,
                                      const std::vector<std::size_t>& shape) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) fail("it lacks the tensor {}", name);
  const Tensor& tensor = found->second;
  for (const std::size_t extent : shape) element_size *= extent;
  if (tensor.type != type || tensor.shape != shape || tensor.bytes.size() != element_size) {
    fail("the tensor {} has the wrong type or shape", name);
  }
  return tensor.bytes;
}

bool has_checksummed_header(std::string_view start) {
  return start.size() >= signature_size && start.substr(length_size).starts_with(opening);
}

std::string serialize(const TensorFile& file) {
  std::string header = fmt::format("{}{:0{}}\"", opening, 0, checksum_digits);
  for (const auto& [key, value] : file.metadata) {
    header += fmt::format(",{}:{}", Json(key).dump(), Json(value).dump());
  }
  header += '}';
  std::vector<std::string_view> pieces;
  std::size_t offset = 0;
  for (const char* type : {"F64", "F32", "U32"}) {  // Wider types go first, to align every tensor.
    for (const auto& [name, tensor] : file.tensors) {
      if (tensor.type != type) continue;
      const Json entry{{"dtype", type},
                       {"shape", tensor.shape},
                       {"data_offsets", {offset, offset + tensor.bytes.size()}}};
      header += fmt::format(",{}:{}", Json(name).dump(), entry.dump());
      offset += tensor.bytes.size();
      pieces.push_back(tensor.bytes);
    }
  }
  header += '}';
  header.resize(round_up(header.size(), 8), ' ');

  std::string bytes(length_size, '\0');
  const std::uint64_t length = header.size();
  std::memcpy(bytes.data(), &length, length_size);
  bytes.reserve(length_size + header.size() + offset);
  bytes += header;
  for (const std::string_view piece : pieces) bytes += piece;
  bytes.replace(signature_size, checksum_digits, checksum_of(bytes));
  return bytes;
}

TensorFile deserialize(std::string_view bytes) {
  if (!has_checksummed_header(bytes) || bytes.size() < signature_size + checksum_digits ||
      bytes.substr(signature_size, checksum_digits) != checksum_of(bytes)) {
    fail("it was cut short or altered, since its checksum does not match");
  }
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_size);
  if (length > bytes.size() - length_size) fail("its header runs past the end");
  const nlohmann::json header = parse_json(bytes.substr(length_size, length));
  const std::string_view data = bytes.substr(length_size + length);

  TensorFile file{.metadata = header.at("__metadata__")};
  std::size_t claimed = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const auto count = [](const nlohmann::json& number) {
      return number.is_number_unsigned() ? number.get<std::size_t>() : std::string_view::npos;
    };
    const std::size_t begin = count(entry.at("data_offsets").at(0));
    const std::size_t end = count(entry.at("data_offsets").at(1));
    claimed += end - begin;
    if (begin > end || end > data.size() || claimed > data.size()) {
      fail("its tensors overlap or run past the end");
    }
    Tensor& tensor = file.tensors[name];
    tensor = {.type = entry.at("dtype"), .bytes = data.substr(begin, end - begin)};
    for (const auto& extent : entry.at("shape")) tensor.shape.push_back(count(extent));
  }
  return file;
}

}  // namespace polytome
