// Times the C++ library for the benchmarks, and prints JSON.
//
//   polytome_bench peak
//   polytome_bench read FILE
//   polytome_bench predict FEATURES.f32 MODEL ROWS
//   polytome_bench passes MODEL [OPTION=VALUE]... FILE...
//   polytome_bench fit FEATURES.f32 LABELS.i32 MODEL [OPTION=VALUE]...
//   polytome_bench refit FEATURES.f32 LABELS.i32 [OPTION=VALUE]...
//   polytome_bench generate FEATURES.f32 LABELS.i32 ROWS COLUMNS CLASSES CLUSTERS RADIUS
#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <polytome/polytome.hpp>

#include "base/buffer.hpp"
#include "fma_peak.hpp"
#include "generate.hpp"
#include "load/load.hpp"

namespace {

using Clock = std::chrono::steady_clock;

/// In huge pages, as NumPy holds the peers' arrays.
template <class T>
polytome::Buffer<T> read_array(const std::string& path) {
  const auto bytes = std::filesystem::file_size(path);
  polytome::Buffer<T> values(bytes / sizeof(T));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes));
  return values;
}

polytome::Options options_of(std::span<const std::string> settings) {
  polytome::Options options;
  for (const std::string& setting : settings) {
    options.set(setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1));
  }
  return options;
}

double median_gap(std::vector<double> times) {
  std::adjacent_difference(times.begin(), times.end(), times.begin());
  std::ranges::sort(times);
  return times.at((times.size() - 1) / 2);
}

/// The median time between the ends of epochs or iterations. Under mpirun, only one process speaks.
nlohmann::json time_passes(const std::vector<std::string>& arguments) {
  const auto files = std::find_if(arguments.begin() + 2, arguments.end(),
                                  [](const std::string& word) { return !word.contains('='); });
  const auto group = polytome::Group::launched();
  const Clock::time_point start = Clock::now();
  const auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  std::vector<double> times;
  const polytome::Context context{.group = group.get(),
                                  .on_progress = [&](const polytome::Progress& progress) {
                                    if (progress.epoch_ended) times.push_back(seconds());
                                    return true;
                                  }};
  const polytome::Model model =
      polytome::train(polytome::Shards{{files, arguments.end()}},
                      options_of({arguments.begin() + 2, files}), context);
  if (group && group->rank() > 0) return {};
  model.save(arguments.at(1));
  return {{"seconds", seconds()},
          {"pass", median_gap(times)},
          {"loss", model.parts().members[0].history.epochs.back().loss}};
}

/// The rows in the two files that a job's arguments start with.
struct RawRows {
  explicit RawRows(const std::vector<std::string>& arguments)
      : features(read_array<float>(arguments.at(1))),
        labels(read_array<std::int32_t>(arguments.at(2))) {}

  polytome::Buffer<float> features;
  polytome::Buffer<std::int32_t> labels;
  polytome::Arrays arrays{
      .features = {features.data(), labels.size(), features.size() / labels.size()},
      .labels = labels.span()};
};

/// Fits twice. The first time includes starting the device and loading its kernels.
nlohmann::json time_refit(const std::vector<std::string>& arguments) {
  const RawRows rows(arguments);
  const polytome::Options options = options_of(std::span(arguments).subspan(3));
  nlohmann::json result;
  for (const char* name : {"first_seconds", "seconds"}) {
    const Clock::time_point start = Clock::now();
    const auto seconds = [&] {
      return std::chrono::duration<double>(Clock::now() - start).count();
    };
    std::vector<double> times;
    const polytome::Model model = polytome::train(
        rows.arrays, options, {.on_progress = [&](const polytome::Progress& progress) {
          if (progress.epoch_ended) times.push_back(seconds());
          return true;
        }});
    result[name] = seconds();
    const polytome::ModelParts& parts = model.parts();
    const bool is_blend = !parts.validation.scores.empty();
    result["loss"] = is_blend ? parts.validation.scores.back().value
                              : parts.members[0].history.epochs.back().loss;
    result["passes"] = times.size();
    if (!times.empty()) result["pass"] = median_gap(times);
  }
  return result;
}

nlohmann::json time_fit(const std::vector<std::string>& arguments) {
  const RawRows rows(arguments);
  const polytome::Options options = options_of(std::span(arguments).subspan(4));
  const Clock::time_point start = Clock::now();
  const polytome::Model model = polytome::train(rows.arrays, options);
  const std::chrono::duration<double> seconds = Clock::now() - start;
  model.save(arguments.at(3));
  const polytome::History& history = model.parts().members[0].history;
  return {{"seconds", seconds.count()},
          {"epochs", history.epochs.size()},
          {"loss", history.epochs.back().loss}};
}

/// The median of many rounds, of which each is long enough for the clock.
nlohmann::json time_prediction(const std::vector<std::string>& arguments) {
  const auto features = read_array<float>(arguments.at(1));
  const auto model = polytome::Model::load(arguments.at(2));
  const std::size_t rows = std::stoul(arguments.at(3));
  const std::size_t calls = 1 + 2000 / rows;
  std::vector<float> probabilities(rows * model.classes().size());
  std::vector<double> rounds(41);
  for (double& seconds : rounds) {
    const Clock::time_point start = Clock::now();
    for (std::size_t call = 0; call < calls; ++call)
      model.probabilities(features.span().first(rows * model.feature_count()), probabilities);
    seconds =
        std::chrono::duration<double>(Clock::now() - start).count() / static_cast<double>(calls);
  }
  std::ranges::sort(rounds);
  return {{"seconds", rounds[rounds.size() / 2]}};
}

nlohmann::json time_reading(const std::string& path) {
  polytome::ThreadPool pool(0);
  const Clock::time_point start = Clock::now();
  const polytome::Examples examples = polytome::load_examples(path, {}, nullptr, pool, {});
  const std::chrono::duration<double> seconds = Clock::now() - start;
  return {{"seconds", seconds.count()}, {"rows", examples.rows()}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& job = arguments.at(0);
  nlohmann::json result;
  if (job == "read") result = time_reading(arguments.at(1));
  if (job == "fit") result = time_fit(arguments);
  if (job == "refit") result = time_refit(arguments);
  if (job == "generate") {
    const auto number = [&](std::size_t i) { return std::stoul(arguments.at(i)); };
    write_mixture({number(3), number(4), number(5), number(6), std::stof(arguments.at(7))},
                  arguments[1], arguments[2]);
  }
  if (job == "passes") result = time_passes(arguments);
  if (job == "predict") result = time_prediction(arguments);
  if (job == "peak") {
    result = {{"gflops", measure_fma_peak()},
              {"simd", polytome::simd_target()},
              {"cores", polytome::available_threads()}};
  }
  if (!result.is_null()) fmt::print("{}\n", result.dump());
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
