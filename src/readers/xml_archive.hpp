// A workbook is a zip archive of XML documents, which MiniZip and Expat read.
#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/input_file.hpp"

struct XML_ParserStruct;

namespace polytome {

/// Opens one member of a zip archive, or returns nothing if no member has that name.
std::optional<InputFile> open_member(const std::filesystem::path& archive,
                                     const std::string& source, const std::string& member);

/// Parses XML as a stream. The handlers get names without their namespace prefixes.
class XmlParser {
 public:
  struct Attributes {
    const char** pairs;
    /// Returns the attribute's value, which is empty if the attribute is absent.
    std::string_view operator[](std::string_view name) const;
  };

  struct Handlers {
    std::function<void(std::string_view name, Attributes attributes)> on_start;
    /// This handler also gets the text since the last tag.
    std::function<void(std::string_view name, std::string_view text)> on_end;
  };

  XmlParser(std::string source, Handlers handlers);
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;

  /// Returns whether the document is complete.
  bool feed(std::string_view bytes);
  void feed_all(InputFile file);

 private:
  /// Runs the action and stores any exception, because exceptions must not pass through Expat.
  template <class Action>
  static void guarded(void* self, const Action& action);

  std::string source_;
  Handlers handlers_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::string text_;
  std::size_t bytes_since_tag_ = 0;
  int depth_ = 0;
  bool started_ = false;
  std::exception_ptr error_;
};

}  // namespace polytome
