// `polytome serve` runs this program. It stands apart so that only the server needs Boost.
#include <malloc.h>

#include <csignal>
#include <thread>

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"
#include "server.hpp"

namespace polytome::server {
namespace {

void log(const std::string& text) { static_cast<void>(std::fputs((text + '\n').c_str(), stderr)); }

std::string read_token(const Settings& settings) {
  const char* variable = std::getenv("POLYTOME_TOKEN");
  if (settings.token_file.empty() && variable == nullptr) return "";
  std::string text = settings.token_file.empty()
                         ? variable
                         : std::string(InputFile(settings.token_file).peek(4096));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::string token(trimmed(text.substr(0, text.find_first_of("\r\n"))));
  if (token.empty()) fail<UsageError>("the token is empty");
  return token;
}

/// SIGHUP reloads. SIGINT or SIGTERM lets the requests in hand finish, and a later SIGINT quits.
/// A second SIGTERM does not, as `timeout` and supervisors signal both a process and its group.
void follow_signals(const sigset_t& signals, Server& server) {
  bool finishing = false;
  for (int number = 0; sigwait(&signals, &number) == 0;) {
    if (number != SIGHUP) {
      if (finishing && number == SIGINT) std::_Exit(128 + number);
      if (!std::exchange(finishing, true)) server.finish();
      continue;
    }
    try {
      server.reload();
      log("Reloaded the model");
    } catch (const std::exception& error) {
      log(fmt::format("Kept the earlier model: {}", error.what()));
    }
    malloc_trim(0);
  }
}

int serve(int argc, char** argv) {
  Settings settings;
  CLI::App app("Serve a model over HTTP.", "polytome serve");
  add_settings(app, settings);
  CLI11_PARSE(app, argc, argv);
  settings.token = read_token(settings);

  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  static Server server(settings);
  std::thread(follow_signals, signals, std::ref(server)).detach();
  log(fmt::format("Serving {} on {}", printable(settings.model, 4096), server.url()));
  server.run();
  return 0;
}

}  // namespace
}  // namespace polytome::server

int main(int argc, char** argv) try {
  return polytome::server::serve(argc, argv);
} catch (const std::exception& error) {
  polytome::server::log(fmt::format("polytome: {}", error.what()));
  return dynamic_cast<const polytome::UsageError*>(&error) != nullptr ? 2 : 1;
}
