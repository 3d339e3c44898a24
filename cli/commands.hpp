// Each run_ function runs a command whose arguments are parsed, and returns the exit status.
#pragma once

#include <string>

#include "polytome/polytome.hpp"

namespace polytome::cli {

struct Arguments {
  std::string model;
  std::vector<std::string> data;
  std::string start;
  std::string validation;
  std::string costs;
  std::string suspects;
  std::string report;
  std::string output = "-";
  bool json = false;
  bool quiet = false;
  bool no_rows = false;
  std::uint32_t seed = 0;
  Options options;  // Predict and evaluate use only the ReadOptions and the device.
  PredictOptions predict;
  EvaluateOptions evaluate;
};

int run_train(const Arguments& arguments);
int run_predict(const Arguments& arguments);
int run_evaluate(const Arguments& arguments);
int run_importance(const Arguments& arguments);
int run_report(const Arguments& arguments);
int run_lab(const Arguments& arguments);
int run_inspect(const Arguments& arguments);
int run_export(const Arguments& arguments);
int run_options(const Arguments& arguments);
/// Replaces this process with polytome-serve, passing it these arguments.
int run_server(char** arguments);

/// Writes to standard output, and returns 0.
int print(const std::string& text);

}  // namespace polytome::cli
