// What each command does once its arguments are parsed. Each returns the exit status.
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
  Options options;  // For predict and evaluate, only the ReadOptions and the device.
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
/// Becomes polytome-serve, with these arguments.
int run_server(char** arguments);

/// To standard output. Returns 0.
int print(const std::string& text);

}  // namespace polytome::cli
