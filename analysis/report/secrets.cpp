#include "analysis/report/secrets.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "campaign/file/montera.hpp"
#include "sim/base/text.hpp"
#include "sim/settings/toml_spans.hpp"

namespace troupe {
namespace {

constexpr std::string_view hidden = "(hidden)";
/// A shorter value, such as 1 or true, would turn up in a program's words by chance.
constexpr std::size_t shortest_secret = 6;

}  // namespace

Secrets::Secrets(const CampaignPlan& plan) {
  const std::string_view text = utf8_text(plan.text, plan.file);
  equal_ignoring_case(std::filesystem::path{plan.file}.extension().native(), ".mt")
      ? read_montera(text, plan.file)
      : read_toml(text, plan.file);
  std::erase_if(values_, [](const std::string& value) { return value.size() < shortest_secret; });
  std::ranges::sort(values_, std::greater{}, &std::string::size);  // One may hold another.
}

void Secrets::read_toml(std::string_view text, std::string_view file) {
  std::size_t copied = 0;
  for (TomlSpan& span : toml_values_under("env", text, file)) {
    campaign_text_.append(text.substr(copied, span.first - copied)).append("\"").append(hidden).append("\"");
    copied = span.end;
    values_.push_back(std::move(span.text));
  }
  campaign_text_.append(text.substr(copied));
}

void Secrets::read_montera(std::string_view text, std::string_view file) {
  const Value campaign = montera_campaign(text, file);
  const Value& variables = campaign.at("experiment").list().at(0).at("env");
  for (const auto& [name, value] : variables.table()) values_.push_back(value.text());
  std::istringstream lines{std::string{text}};
  std::uint32_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (!values_.empty() && number == variables.table().front().value.place.line)
      line.erase(line.find('=') + 1).append(" ").append(hidden);
    campaign_text_.append(line).append("\n");
  }
}

std::string Secrets::hidden_in(std::string text) const {
  for (const std::string& value : values_) boost::replace_all(text, value, hidden);
  return text;
}

}  // namespace troupe
