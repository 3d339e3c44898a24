// `polytome serve` and the server parse the same settings.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

namespace polytome::server {

struct Settings {
  std::string model;
  std::string host = "127.0.0.1";
  int port = 8080;
  std::string token_file;
  std::string token;  // The token comes from that file or POLYTOME_TOKEN. Empty means none.
  std::optional<std::string> backbone;
  std::size_t most_body_bytes = std::size_t{16} << 20;
  std::size_t most_rows = 10'000;
  double seconds_per_request = 10;
};

inline void add_settings(CLI::App& command, Settings& settings) {
  command.add_option("MODEL", settings.model, "A model file.")->required();
  command
      .add_option("--host", settings.host,
                  "The address to listen on. Any but loopback needs a token. Default: 127.0.0.1.")
      ->type_name("ADDRESS");
  command.add_option("--port", settings.port, "0 takes a free one. Default: 8080.")
      ->type_name("N")
      ->check(CLI::Range(0, 65'535));
  command
      .add_option("--token-file", settings.token_file,
                  "Holds the token that clients must send as 'Authorization: Bearer TOKEN'. By "
                  "default it is the variable POLYTOME_TOKEN, if that is set.")
      ->type_name("FILE");
  command
      .add_option("--backbone", settings.backbone,
                  "The ONNX file that the model was trained with, if any.")
      ->type_name("FILE");
  command
      .add_option("--max-body", settings.most_body_bytes,
                  "The largest request, up to 1G. Default: 16M.")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(1, 1 << 30));
  command
      .add_option("--max-rows", settings.most_rows, "The most rows in a request. Default: 10000.")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000));
  command
      .add_option("--timeout", settings.seconds_per_request,
                  "The seconds that a client has to send a request, and again to take the answer. "
                  "Default: 10.")
      ->type_name("X")
      ->check(CLI::Range(0.01, 3600.0));
}

}  // namespace polytome::server
