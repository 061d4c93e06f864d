#include "campaign/command/program.hpp"

#include <algorithm>
#include <cctype>

#include "campaign/command/seeds.hpp"
#include "sim/base/text.hpp"
#include "sim/settings/value.hpp"

namespace troupe {
namespace {

/// Calls `visit` with the inside of each innermost pair of braces, as a part of `text`.
template <class Visit>
void visit_braces(std::string_view text, Visit visit) {
  for (std::size_t open = text.find('{'); open != std::string_view::npos;) {
    const std::size_t next = text.find_first_of("{}", open + 1);
    if (next == std::string_view::npos) return;
    const bool is_the_shells = open > 0 && text[open - 1] == '$';
    if (text[next] == '}' && !is_the_shells) visit(text.substr(open + 1, next - open - 1));
    open = text.find('{', next);
  }
}

Value list_of(const std::vector<std::string>& texts) { return Value::List(texts.begin(), texts.end()); }

Value table_of(const std::vector<Label>& labels) {
  Value::Table table;
  for (const auto& [key, value] : labels) table.push_back({key, value});
  return table;
}

std::vector<std::string> texts_of(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : list.list()) texts.push_back(item.text());
  return texts;
}

std::vector<Label> labels_of(const Value& table) {
  std::vector<Label> labels;
  for (const auto& [key, value] : table.table()) labels.push_back({key, value.text()});
  return labels;
}

}  // namespace

std::string fill(std::string_view text, const Placeholders& placeholders) {
  std::string filled;
  const char* copied = text.data();
  visit_braces(text, [&](std::string_view name) {
    const auto found = std::ranges::find_if(
        placeholders, [&](const Label& each) { return equal_ignoring_case(each.key, name); });
    if (found == placeholders.end()) return;
    filled.append(copied, name.data() - 1).append(found->value);
    copied = name.data() + name.size() + 1;
  });
  return filled.append(copied, text.data() + text.size());
}

std::vector<std::string> placeholders_in(std::string_view text) {
  std::vector<std::string> names;
  visit_braces(text, [&](std::string_view name) { names.push_back(lower_case(name)); });
  return names;
}

std::string variable_name(std::string_view placeholder) {
  std::string name = "TROUPE_";
  for (const unsigned char letter : placeholder) {
    name += static_cast<char>(std::isalnum(letter) || letter >= 0x80 ? std::toupper(letter) : '_');
  }
  return name;
}

Digest digest_of(const std::vector<FileRef>& files) {
  Hasher hasher;
  for (const FileRef& file : files) {
    hasher.add(Digest::of_parts({file.name, file.hash.hex(), file.executable ? "x" : ""}).hex());
  }
  return hasher.digest();
}

Program Program::of(const Recipe& recipe) {
  const Value settings = parse_json(recipe.settings, "a command's settings");
  const auto count = [&](std::string_view key) {
    return static_cast<std::uint64_t>(settings.at(key).integer());
  };
  return {.unit = static_cast<Unit>(count("unit")),
          .chunk_size = count("chunk_size"),
          .seed = count("seed"),
          .parameters = labels_of(settings.at("parameters")),
          .setup = settings.at("setup").text(),
          .setup_inputs = texts_of(settings.at("setup_inputs")),
          .time_limit = Duration{count("time_limit_us")},
          .log_limit_bytes = count("log_limit_bytes"),
          .templates = texts_of(settings.at("templates")),
          .makes_output_folders = settings.at("makes_output_folders").flag(),
          .command = texts_of(settings.at("command")),
          .environment = labels_of(settings.at("environment")),
          .stdin_file = settings.at("stdin").text(),
          .outputs = texts_of(settings.at("outputs")),
          .checkpoint = settings.at("checkpoint").text(),
          .allows_missing_rows = settings.find("allows_missing_rows") != nullptr};
}

std::string Program::json() const {
  Value settings{
      Value::Table{{"unit", static_cast<int>(unit)},
                   {"chunk_size", chunk_size},
                   {"seed", seed},
                   {"parameters", table_of(parameters)},
                   {"setup", setup},
                   {"setup_inputs", list_of(setup.empty() ? std::vector<std::string>{} : setup_inputs)},
                   {"time_limit_us", time_limit.count()},
                   {"log_limit_bytes", log_limit_bytes},
                   {"templates", list_of(templates)},
                   {"makes_output_folders", makes_output_folders},
                   {"command", list_of(command)},
                   {"environment", table_of(environment)},
                   {"stdin", stdin_file},
                   {"outputs", list_of(outputs)},
                   {"checkpoint", checkpoint}}};
  // Only where it is set, as the id of a `reduce` job hashes this text.
  if (allows_missing_rows) settings.set("allows_missing_rows", true);
  return to_json(settings);
}

std::uint64_t Program::chunk_number(std::uint64_t first) const {
  if (unit != Unit::chunk) return first;
  return chunk_size == 0 ? adaptive_chunk_number(first) : first / chunk_size;
}

std::uint64_t Program::seed_at(std::uint64_t first) const { return process_seed(seed, chunk_number(first)); }

Placeholders Program::placeholders(Range samples) const {
  if (unit == Unit::job) return parameters;
  Placeholders all{{"sample", std::to_string(samples.first)},
                   {"seed", std::to_string(seed_at(samples.first))},
                   {"first", std::to_string(samples.first)},
                   {"count", std::to_string(samples.count())},
                   {"chunk", std::to_string(chunk_number(samples.first))}};
  all.insert(all.end(), parameters.begin(), parameters.end());
  return all;
}

std::vector<Label> Program::variables(const Placeholders& placeholders, std::uint32_t cores) const {
  std::vector<Label> all;
  all.reserve(environment.size() + placeholders.size() + 1);
  for (const auto& [name, value] : environment) all.push_back({name, fill(value, placeholders)});
  const auto add_unless_set = [&](std::string name, const std::string& value) {
    if (std::ranges::count(environment, name, &Label::key) == 0) all.push_back({std::move(name), value});
  };
  add_unless_set("OMP_NUM_THREADS", std::to_string(cores));
  for (const auto& [name, value] : placeholders) add_unless_set(variable_name(name), value);
  return all;
}

}  // namespace troupe
