// libFuzzer targets for the parsers and the model loader. POLYTOME_FUZZ_TARGET chooses one; see
// scripts/fuzz. Any input may end in a polytome::Error, and in nothing else.
#include <fmt/format.h>
#include <sys/mman.h>
#include <xxhash.h>
#include <zip.h>

#include <fstream>
#include <map>
#include <polytome/polytome.hpp>

#include "store/safetensors.hpp"

namespace polytome {
namespace {

const std::string& scratch_file() {
  static const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("input", 0));
  return path;
}

void use(const Model& model) {
  static_cast<void>(model.to_text() + model.to_json());
  predict_file(model, scratch_file(), [](std::string_view) {}, {.threads = 1});
  static_cast<void>(evaluate(model, scratch_file(), {.threads = 1}).to_text());
}

void train_and_use(const Options& more = {}) {
  Options options = more;
  options.model = ModelKind::linear;
  options.max_iterations = options.threads = 1;
  use(Model::from_bytes(train(scratch_file(), options).to_bytes()));
}

void fuzz_file(std::string_view start, std::string_view rest, const Options& options = {}) {
  std::ofstream(scratch_file(), std::ios::binary) << start << rest;
  train_and_use(options);
}

void fuzz_csv(std::string_view input) {
  fuzz_file("", input, input.ends_with(' ') ? Options{.label_separator = ";"} : Options());
}

void fuzz_libsvm(std::string_view input) { fuzz_file("1 1:1\n", input); }

void fuzz_npy(std::string_view input) { fuzz_file("\x93NUMPY", input); }

/// An IDX file has its labels elsewhere, so a model of four pixels reads it.
void fuzz_idx(std::string_view input) {
  static const Model model({.task = Task::binary,
                            .classes = {"a", "b"},
                            .schema = {.shape = {2, 2}},
                            .encoder = Encoder::identity(4),
                            .members = {{random_network({{4, 1}}, Initializer::glorot, 0)}}});
  std::ofstream(scratch_file(), std::ios::binary) << '\0' << '\0' << input;
  use(model);
}

/// Each line is one part of the workbook.
void fuzz_xlsx(std::string_view input) {
  zipFile zip = zipOpen(scratch_file().c_str(), APPEND_STATUS_CREATE);
  for (const char* name : {"xl/s", "xl/sharedStrings.xml", "xl/styles.xml", "xl/workbook.xml",
                           "xl/_rels/workbook.xml.rels"}) {
    const std::string_view part = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(part.size() + 1, input.size()));
    zipOpenNewFileInZip(zip, name, nullptr, nullptr, 0, nullptr, 0, nullptr, 0, 0);
    zipWriteInFileInZip(zip, part.data(), part.size());
    zipCloseFileInZip(zip);
  }
  zipClose(zip, nullptr);
  train_and_use();
}

/// The checksum is made right, so that the loader looks further.
void fuzz_model(std::string_view input) {
  constexpr std::size_t digits = 16;
  std::string bytes(input);
  if (bytes.size() < signature_size + digits) return;
  const std::string_view rest = input.substr(signature_size + digits);
  const auto checksum = XXH64(rest.data(), rest.size(), XXH64(bytes.data(), signature_size, 0));
  const Model model =
      Model::from_bytes(bytes.replace(signature_size, digits, fmt::format("{:016x}", checksum)));
  const std::size_t columns = std::min<std::size_t>(model.feature_count(), 100) + 1;
  std::ofstream file(scratch_file());
  for (const char* cell : {"1", "", "2024-01-31", "late parcel"}) {
    file << fmt::format("{},0\n", fmt::join(std::vector(columns - 1, cell), ","));
  }
  file.close();
  static_cast<void>(model.to_bytes());
  use(model);
}

}  // namespace
}  // namespace polytome

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace polytome;
  static const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"csv", fuzz_csv}, {"libsvm", fuzz_libsvm}, {"npy", fuzz_npy},
      {"idx", fuzz_idx}, {"xlsx", fuzz_xlsx},     {"model", fuzz_model}};
  static const auto target = targets.at(std::getenv("POLYTOME_FUZZ_TARGET"));
  try {
    target({data, size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
