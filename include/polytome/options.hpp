#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "polytome/network.hpp"

namespace polytome {

enum class ModelKind { automatic, linear, mlp };
enum class Optimizer { lbfgs, adam, adamw, sgd, rmsprop };
enum class Schedule { plateau, constant, cosine, linear };
enum class Effort { fast, normal, best };
enum class ImageFeatures { pixels, patches, backbone };
enum class Scale { automatic, none };
enum class Device { cpu, cuda };
enum class Precision { float32, tf32, bf16 };
enum class DecimalMark { point, comma };
enum class DateOrder { dmy, mdy };

/// These options control how a file is read. An empty member is inferred from the file's start.
struct ReadOptions {
  std::optional<std::string> encoding;
  std::optional<std::string> delimiter;
  std::optional<bool> header;
  std::optional<DecimalMark> decimal;
  std::optional<DateOrder> date_order;
  std::optional<std::int64_t> index_base;
  std::optional<std::string> image_column;
  std::optional<std::string> backbone;
};

/// These options control training. An empty member takes its default; one that is set but does not
/// apply to the chosen model is an error. docs/options.md describes each.
struct Options : ReadOptions {
  std::vector<std::string> target;
  std::optional<std::string> label_separator;
  std::vector<std::string> missing_label;
  std::vector<std::string> type;
  std::vector<std::string> drop;
  std::optional<std::string> weight;
  std::vector<std::string> class_weight;
  std::optional<std::string> group;
  std::optional<std::string> time;
  std::optional<Scale> scale;

  std::optional<ImageFeatures> features;
  std::optional<std::int64_t> image_size;
  std::optional<bool> flip;
  std::optional<double> shift;

  std::optional<ModelKind> model;
  std::vector<std::int64_t> hidden;
  std::optional<Activation> activation;
  std::optional<double> dropout;
  std::optional<bool> per_label;
  std::optional<double> C;

  std::optional<Effort> effort;
  std::optional<double> time_limit;
  std::optional<std::int64_t> folds;
  std::optional<std::string> positive;
  std::optional<double> min_recall;

  std::optional<Optimizer> optimizer;
  std::optional<double> tolerance;
  std::optional<std::int64_t> max_iterations;
  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> batch_size;
  std::optional<double> learning_rate;
  std::optional<Schedule> schedule;
  std::optional<double> l2;
  std::optional<double> weight_decay;
  std::optional<double> momentum;
  std::optional<bool> nesterov;
  std::optional<double> beta1;
  std::optional<double> beta2;
  std::optional<double> rho;
  std::optional<double> epsilon;
  std::optional<bool> shuffle;
  std::optional<bool> lazy;
  std::optional<bool> normalize_weights;
  std::optional<std::int64_t> patience;
  std::optional<double> min_delta;
  std::optional<double> validation_fraction;

  std::optional<std::int64_t> seed;
  std::optional<std::int64_t> threads;
  std::optional<Device> device;
  std::optional<Precision> precision;
  std::optional<std::string> memory;
  std::optional<std::string> cache;
  std::optional<std::string> checkpoint;
  std::optional<bool> resume;

  /// Sets an option from text, such as set("hidden", "25,15"). A repeatable option gains a value.
  void set(std::string_view name, std::string_view text);
};

struct OptionInfo {
  enum class Form { value, repeatable, flag };

  std::string name;
  std::string group;
  Form form = Form::value;
  std::string accepts;       ///< This gives the range or the choices, in words.
  std::string default_text;  ///< The text is empty if data or other options set the default.
  std::string help;
};

/// Lists every option, in the order of the documentation.
std::vector<OptionInfo> describe_options();

}  // namespace polytome
