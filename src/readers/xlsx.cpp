// A sheet is streamed as CSV text, so that the CSV rules for titles, headers and cells apply.
#include "readers/xlsx.hpp"

#include <map>

#include "base/fail.hpp"
#include "base/filters.hpp"
#include "base/text.hpp"
#include "data/dates.hpp"
#include "readers/csv.hpp"
#include "readers/elements.hpp"
#include "readers/xml_archive.hpp"

namespace polytome {
namespace {

using Attributes = XmlParser::Attributes;

constexpr std::size_t sheet_rows = 1'048'576;
constexpr std::size_t sheet_columns = 16'384;

std::size_t count_in(std::string_view text) {
  const double value = parse_number(text).value_or(0);
  return value >= 0 && value < 1e15 ? static_cast<std::size_t>(value) : 0;
}

/// Returns whether a number format shows a day or a year outside quotes, brackets and escapes.
bool shows_date(std::string_view format) {
  for (std::size_t i = 0; i < format.size(); ++i) {
    const char c = format[i];
    if (c == 'd' || c == 'D' || c == 'y' || c == 'Y') return true;
    if (c == '\\' || c == '_' || c == '*') ++i;
    if (c == '"' || c == '[') i = std::min(format.find(c == '"' ? '"' : ']', i + 1), format.size());
  }
  return false;
}

/// Holds the shared strings, styles and settings that the sheet's cells refer to.
struct Workbook {
  Workbook(const std::filesystem::path& path, const std::string& source) {
    const auto parse = [&](const std::string& member, XmlParser::Handlers handlers) {
      auto file = open_member(path, source, member);
      if (file) XmlParser(source, std::move(handlers)).feed_all(std::move(*file));
      return file.has_value();
    };
    if (!parse("xl/workbook.xml", workbook_handlers())) {
      fail("{} is a zip archive, but not an .xlsx workbook; unpack it, or save it as CSV", source);
    }
    parse("xl/_rels/workbook.xml.rels", relation_handlers());
    parse("xl/styles.xml", style_handlers());
    parse("xl/sharedStrings.xml", string_handlers());
  }

  XmlParser::Handlers workbook_handlers() {
    return {[this](std::string_view name, Attributes attributes) {
      if (name == "workbookPr")
        from_1904 = attributes["date1904"] == "1" || attributes["date1904"] == "true";
      const bool visible = attributes["state"].empty() || attributes["state"] == "visible";
      if (name == "sheet" && visible && sheet_id.empty()) sheet_id = attributes["id"];
    }};
  }

  XmlParser::Handlers relation_handlers() {
    return {[this](std::string_view name, Attributes attributes) {
      if (name != "Relationship" || attributes["Id"] != sheet_id) return;
      const std::string target(attributes["Target"]);
      sheet_member = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    }};
  }

  XmlParser::Handlers style_handlers() {
    // These are the built-in date formats. The handler adds the workbook's own.
    std::map<std::size_t, bool> formats{{14, true}, {15, true}, {16, true}, {17, true}, {22, true}};
    return {
        [this, formats, in_cells = false](std::string_view name, Attributes attributes) mutable {
          const std::size_t format = count_in(attributes["numFmtId"]);
          if (name == "numFmt" && format < 65'536)
            formats[format] = shows_date(attributes["formatCode"]);
          if (name == "cellXfs") in_cells = true;
          if (name == "xf" && in_cells)
            date_styles.push_back(formats.contains(format) && formats[format]);
        }};
  }

  XmlParser::Handlers string_handlers() {
    return {
        [this](std::string_view name, Attributes /*attributes*/) { in_phonetics |= name == "rPh"; },
        [this](std::string_view name, std::string_view text) {
          if (name == "t" && !in_phonetics) strings += text;
          if (name == "rPh") in_phonetics = false;
          if (name == "si") string_starts.push_back(strings.size());
        }};
  }

  std::string sheet_id;
  std::string sheet_member;
  bool from_1904 = false;
  std::vector<bool> date_styles;
  std::string strings;
  std::vector<std::size_t> string_starts{0};
  bool in_phonetics = false;
};

class SheetConverter {
 public:
  SheetConverter(const std::filesystem::path& path, std::string source)
      : source_(std::move(source)),
        file_size_(std::filesystem::file_size(path)),
        book_(path, source_),
        xml_(source_, {[this](auto name, Attributes attributes) { start(name, attributes); },
                       [this](auto name, auto text) { end(name, text); }}) {}

  [[nodiscard]] const std::string& member() const { return book_.sheet_member; }

  bool convert(std::string_view& in, std::string& out) {
    out_ = &out;
    const bool complete = xml_.feed(std::exchange(in, ""));
    written_ += out.size();
    return complete;
  }

 private:
  void start(std::string_view name, Attributes attributes) {
    if (name == "row") {
      const std::size_t row = std::max(count_in(attributes["r"]), row_ + 1);
      if (row > sheet_rows) fail("{} has more rows than a sheet can", source_);
      out_->append(row - row_ - 1, '\n');
      row_ = row;
      column_ = commas_ = 0;
    } else if (name == "c") {
      std::size_t column = 0;  // "AB7" is in column 28.
      for (const char c : attributes["r"].substr(0, 4)) {
        if (c >= 'A' && c <= 'Z') column = column * 26 + (c - 'A' + 1);
      }
      column_ = std::max(column, column_ + 1);
      if (column_ > sheet_columns) fail("{} has more columns than a sheet can", source_);
      type_ = attributes["t"];
      style_ = count_in(attributes["s"]);
      value_.clear();
      lacks_result_ = false;
    }
  }

  void end(std::string_view name, std::string_view text) {
    if (name == "v" || name == "t") value_ += text;
    if (name == "f") lacks_result_ = type_ != "str";
    if (name == "row") *out_ += '\n';
    if (name != "c" || column_ == 0) return;
    if (value_.empty() && lacks_result_) {
      fail("{}, row {}, column {}: a formula has no stored result; open and save the workbook",
           source_, row_, column_);
    }
    if (value_.empty()) return;
    out_->append(column_ - 1 - commas_, ',');
    commas_ = column_ - 1;
    write_value();
    check_growth(source_, file_size_, written_ + out_->size());
  }

  void write_value() {
    if (type_ == "b") {
      *out_ += value_ == "0" ? "FALSE" : "TRUE";
    } else if (type_ == "s") {
      const std::size_t index = count_in(value_);
      const auto& starts = book_.string_starts;
      if (index + 1 >= starts.size()) fail("{} is damaged: row {} lacks its text", source_, row_);
      write_text({&book_.strings[starts[index]], starts[index + 1] - starts[index]});
    } else if (const auto number =
                   type_.empty() || type_ == "n" ? parse_number(value_) : std::nullopt) {
      const bool is_date = style_ < book_.date_styles.size() && book_.date_styles[style_];
      const double days_to_1970 = book_.from_1904 ? 24'107 : 25'569;
      *out_ += is_date ? iso_date((*number - days_to_1970) * 86'400) : spell_number(*number);
    } else {
      write_text(value_);
    }
  }

  void write_text(std::string_view text) {
    *out_ += '"';
    for (const char c : text) out_->append(c == '"' ? 2 : 1, c);
    *out_ += '"';
  }

  std::string source_;
  std::size_t file_size_;
  Workbook book_;
  XmlParser xml_;
  std::string* out_ = nullptr;
  std::size_t written_ = 0;
  std::size_t row_ = 0;  // Rows and columns count from 1.
  std::size_t column_ = 0;
  std::size_t commas_ = 0;
  std::string type_;
  std::size_t style_ = 0;
  std::string value_;
  bool lacks_result_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_xlsx(const std::filesystem::path& path, const std::string& source,
                                  ReadRequest request) {
  const auto converter = std::make_shared<SheetConverter>(path, source);
  auto sheet = open_member(path, source, converter->member());
  if (!sheet) fail("{} has no visible sheet", source);
  sheet->apply([converter](auto& in, auto& out) { return converter->convert(in, out); }, "sheet");
  request.options.decimal = DecimalMark::point;  // The converter writes decimal points.
  return open_csv(std::move(*sheet), request, true);
}

}  // namespace polytome
