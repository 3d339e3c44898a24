#include "report/page.hpp"

#include <fmt/format.h>

#include "base/embed.hpp"

POLYTOME_EMBED(polytome_chart_library, POLYTOME_CHART_JS)
POLYTOME_EMBED(polytome_style, POLYTOME_SOURCE "/src/report/web/style.css")
POLYTOME_EMBED(polytome_common_script, POLYTOME_SOURCE "/src/report/web/common.js")
POLYTOME_EMBED(polytome_report_html, POLYTOME_SOURCE "/src/report/web/report.html")
POLYTOME_EMBED(polytome_verdict_script, POLYTOME_SOURCE "/src/report/web/verdict.js")
POLYTOME_EMBED(polytome_report_script, POLYTOME_SOURCE "/src/report/web/report.js")
POLYTOME_EMBED(polytome_lab_html, POLYTOME_SOURCE "/src/report/web/lab.html")
POLYTOME_EMBED(polytome_lab_script, POLYTOME_SOURCE "/src/report/web/lab.js")

namespace polytome {

std::string assemble_page(Page page, const Json& data) {
  // Without a "<", no text of the user's can end the script element that holds it.
  std::string json;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    json += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  const bool report = page == Page::report;
  return fmt::format(
      fmt::runtime(report ? polytome_report_html : polytome_lab_html),
      fmt::arg("style", polytome_style), fmt::arg("data", json),
      fmt::arg("library", polytome_chart_library),
      fmt::arg("script",
               fmt::format("{}{}{}", polytome_common_script, report ? polytome_verdict_script : "",
                           report ? polytome_report_script : polytome_lab_script)));
}

double rounded(double value) { return *parse_number(fmt::format("{:.5g}", value)); }

}  // namespace polytome
