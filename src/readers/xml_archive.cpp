#include "readers/xml_archive.hpp"

#include <expat.h>
#include <unzip.h>

#include "base/fail.hpp"
#include "base/filters.hpp"

namespace polytome {
namespace {

constexpr int deepest = 64;
constexpr std::size_t longest_element = std::size_t{1} << 20;

[[noreturn]] void damaged(const std::string& source, std::string_view cause) {
  fail("{} is damaged: {}; save the workbook again", source, cause);
}

std::string_view local_name(std::string_view name) { return name.substr(name.rfind(':') + 1); }

}  // namespace

std::optional<InputFile> open_member(const std::filesystem::path& archive,
                                     const std::string& source, const std::string& member) {
  unzFile opened = unzOpen64(archive.c_str());
  if (opened == nullptr) damaged(source, "its zip directory cannot be read");
  const std::shared_ptr<void> zip(opened, unzClose);
  constexpr int any_case = 2;
  if (unzLocateFile(opened, member.c_str(), any_case) != UNZ_OK) return std::nullopt;
  if (unzOpenCurrentFile(opened) != UNZ_OK) damaged(source, "a part cannot be unpacked");
  return InputFile(source,
                   [zip, source, size = std::filesystem::file_size(archive), total = std::size_t{0},
                    ended = false](char* out, std::size_t count) mutable {
                     if (ended) return std::size_t{0};
                     const int got = unzReadCurrentFile(zip.get(), out, count);
                     ended = static_cast<std::size_t>(got) < count;
                     if (got < 0 || (ended && unzCloseCurrentFile(zip.get()) != UNZ_OK)) {
                       damaged(source, "a part does not match its checksum");
                     }
                     check_growth(source, size, total += got);
                     return static_cast<std::size_t>(got);
                   });
}

std::string_view XmlParser::Attributes::operator[](std::string_view name) const {
  for (const char** pair = pairs; *pair != nullptr; pair += 2) {
    if (local_name(pair[0]) == name) return pair[1];
  }
  return "";
}

template <class Action>
void XmlParser::guarded(void* self, const Action& action) {
  auto& parser = *static_cast<XmlParser*>(self);
  try {
    if (!parser.error_) action(parser);
  } catch (...) {
    parser.error_ = std::current_exception();
    XML_StopParser(parser.parser_.get(), XML_FALSE);
  }
}

XmlParser::XmlParser(std::string source, Handlers handlers)
    : source_(std::move(source)),
      handlers_(std::move(handlers)),
      parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
  if (!parser_) throw std::bad_alloc();
  XML_SetUserData(parser_.get(), this);
  XML_SetStartElementHandler(parser_.get(), [](void* self, const char* name, const char** pairs) {
    guarded(self, [&](XmlParser& xml) {
      if (++xml.depth_ > deepest) damaged(xml.source_, "its XML is nested too deeply");
      xml.started_ = true;
      xml.text_.clear();
      xml.bytes_since_tag_ = 0;
      if (xml.handlers_.on_start) xml.handlers_.on_start(local_name(name), {pairs});
    });
  });
  XML_SetEndElementHandler(parser_.get(), [](void* self, const char* name) {
    guarded(self, [&](XmlParser& xml) {
      --xml.depth_;
      if (xml.handlers_.on_end) xml.handlers_.on_end(local_name(name), xml.text_);
      xml.text_.clear();
    });
  });
  XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int length) {
    guarded(self, [&](XmlParser& xml) { xml.text_.append(text, length); });
  });
  // Workbooks have no document type, and its entities could expand without end.
  XML_SetStartDoctypeDeclHandler(
      parser_.get(), [](void* self, const char*, const char*, const char*, int) {
        guarded(self, [](XmlParser& xml) { damaged(xml.source_, "its XML declares a type"); });
      });
}

bool XmlParser::feed(std::string_view bytes) {
  if ((bytes_since_tag_ += bytes.size()) > longest_element) {
    damaged(source_, "a cell is longer than 1 MB");
  }
  if (XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), 0) != XML_STATUS_OK) {
    if (error_) std::rethrow_exception(error_);
    damaged(source_, XML_ErrorString(XML_GetErrorCode(parser_.get())));
  }
  return started_ && depth_ == 0;
}

void XmlParser::feed_all(InputFile file) {
  bool complete = false;
  for (std::string_view bytes; !(bytes = file.peek(65'536)).empty(); file.skip(bytes.size())) {
    complete = feed(bytes);
  }
  if (!complete) damaged(source_, "a part is cut short");
}

}  // namespace polytome
