#include "analysis/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/base/embedded.hpp"

namespace troupe {

std::span<const EmbeddedFile> page_files();

namespace {

std::string_view file_named(std::string_view name) {
  return std::ranges::find(page_files(), name, &EmbeddedFile::name)->bytes;
}

/// Users' text is only ever inside the JSON, and the scripts put it on the page as text.
std::string page(std::string_view json, std::initializer_list<std::string_view> scripts, bool is_live) {
  std::string html = fmt::format(
      R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; connect-src {}">
<link rel="icon" href="data:,">
<title>Troupe</title>
<style>{}</style>
</head>
<body{}>
<main><noscript>This page draws itself with JavaScript, and needs no network.</noscript></main>
<script type="application/json" id="data">)",
      is_live ? "'self'" : "'none'", file_named("style.css"), is_live ? " data-live" : "");
  // With no "<" in it, nothing in the JSON can end its element.
  for (std::size_t at = 0; (at = json.find('<')) != std::string_view::npos; json.remove_prefix(at + 1)) {
    html.append(json.substr(0, at)).append("\\u003c");
  }
  html.append(json).append("</script>\n");
  const std::initializer_list<std::string_view> shared{"chart.min.js", "svg.js", "charts.js"};
  for (const auto& names : {shared, scripts}) {
    for (const std::string_view name : names)
      html.append("<script>").append(file_named(name)).append("</script>\n");
  }
  return html + "</body>\n</html>\n";
}

}  // namespace

std::string report_page(std::string_view json, bool is_live) {
  return page(json, {"tables.js", "results.js", "learning.js", "execution.js", "report.js"}, is_live);
}

std::string replay_page(std::string_view json) { return page(json, {"replay.js"}, false); }

}  // namespace troupe
