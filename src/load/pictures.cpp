#include "load/pictures.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "images/fit_image_encoding.hpp"
#include "images/image_reader.hpp"
#include "load/load.hpp"

namespace polytome {
namespace {

ImageFeatures features_for(const Options& options) {
  const ImageFeatures features = options.features.value_or(
      options.backbone ? ImageFeatures::backbone : ImageFeatures::patches);
  if ((features == ImageFeatures::backbone) != options.backbone.has_value()) {
    fail<UsageError>("`features` backbone and the file `backbone` go together");
  }
  if (options.backbone && options.image_size)
    fail<UsageError>("`image_size` does not apply to a backbone, which has its own");
  return features;
}

}  // namespace

bool sets_picture_options(const Options& options) {
  return options.features || options.backbone || options.image_size || options.flip == true ||
         options.shift > 0;
}

void refuse_picture_options(const Options& options) {
  if (!sets_picture_options(options)) return;
  fail<UsageError>(
      "`features`, `backbone`, `image_size`, `flip` and `shift` apply only to pictures; for a "
      "table of their paths, give `image_column`");
}

Examples load_pictures(const std::shared_ptr<const ImageList>& image_list, const Arrays* arrays,
                       const Options& options, ThreadPool& pool, const Notes& notes) {
  const auto read = [&](std::unique_ptr<Reader> reader, const Notes& receivers) {
    return load_once(std::move(reader), arrays == nullptr, options, pool, receivers,
                     [&](std::size_t done) {
                       if (receivers.on_pictures)
                         receivers.on_pictures(ratio(done, image_list->rows));
                     });
  };
  Examples labelled = read(read_images(image_list, std::nullopt), {});
  if (arrays != nullptr) take_targets(*arrays, nullptr, labelled);
  ImageEncoding encoding =
      fit_image_encoding(*image_list, labelled, features_for(options), options, pool);
  const auto column = image_list->header.picture_column;
  if (column) encoding.column = image_list->header.columns[*column];
  notes.tell("Reading {}: {}", count_of(image_list->rows, "picture"),
             describe_image_encoding(encoding));
  const Device device = options.device.value_or(Device::cpu);
  if (options.backbone && device == Device::cuda && !OnnxSession::can_use_gpu())
    notes.tell("The backbone runs on the CPU; for the GPU, install onnxruntime-gpu");

  const Alterations alterations{options.flip.value_or(false), options.shift.value_or(0),
                                static_cast<std::uint64_t>(options.seed.value_or(0))};
  Examples examples = read(
      read_images(image_list, Featurizer(encoding, options.backbone, device), alterations), notes);
  if (arrays != nullptr) take_targets(*arrays, nullptr, examples);
  unfold_copies(alterations.copies(), examples);
  examples.schema.shape = {examples.table.numbers.columns};
  if (encoding.features == ImageFeatures::pixels)
    examples.schema.shape = {encoding.height, encoding.width, encoding.channels};
  for (std::size_t row = 0; column && row < image_list->rows; ++row)
    examples.files.add(image_list->cells[*column][row]);
  examples.image = std::move(encoding);
  return examples;
}

}  // namespace polytome
