#include "campaign/workloads/command/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "campaign/store/output_files.hpp"
#include "campaign/workloads/command/checks.hpp"
#include "campaign/workloads/command/seeds.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_template_bytes = std::uint64_t{16} << 20;
constexpr std::uint64_t max_log_bytes = std::uint64_t{8} << 20;
constexpr const char* stdin_name = ".stdin";

bool has_count(std::string_view text) { return std::ranges::count(placeholders_in(text), "count") > 0; }

/// A text, number or flag as it reaches a program.
std::string word_of(const Value& value, std::string_view key) {
  if (value.is<Value::List>() || value.is<Value::Table>()) value.text(key);
  std::string word = value.display();
  if (word.find('\0') != std::string::npos) {
    throw InputError(value.place, fmt::format("'{}' holds a zero byte, which no program can be given", key));
  }
  return word;
}

/// A list or a table as it reaches a program.
std::string json_of(const Value& container) {
  const auto check = [](const Value& item) {
    if (item.is<Value::List>() || item.is<Value::Table>()) json_of(item);
    if (!item.is<double>() || item.is_finite_number()) return;
    throw InputError(item.place,
                     fmt::format("lists and tables reach a program as JSON, which has no {0}; write \"{0}\"",
                                 item.display()));
  };
  if (container.is<Value::List>()) std::ranges::for_each(container.list(), check);
  if (container.is<Value::Table>()) std::ranges::for_each(container.table(), check, &Value::Entry::value);
  return to_json(container);
}

/// A table's entries are parameters too, with names such as "mesh.size".
void add_parameter(Placeholders& all, const std::string& name, const Value& value) {
  const bool is_container = value.is<Value::List>() || value.is<Value::Table>();
  const std::string variable = variable_name(name);
  if (variable != "TROUPE_SEED" && std::ranges::count(own_placeholders, variable, variable_name) > 0) {
    throw InputError(value.place, fmt::format("{{{}}} is set by Troupe; give this parameter another name",
                                              lower_case(name)));
  }
  for (const Label& other : all) {
    if (variable_name(other.key) != variable) continue;
    throw InputError(value.place,
                     fmt::format("'{}' and '{}' would both be {}; rename one", other.key, name, variable));
  }
  all.push_back({name, is_container ? json_of(value) : word_of(value, name)});
  if (!value.is<Value::Table>()) return;
  for (const auto& entry : value.table()) add_parameter(all, name + '.' + entry.key, entry.value);
}

/// `name` without "./" or a closing '/'. Throws unless it stays in the working folder once it is filled in.
std::string inner_name(std::string name, const Placeholders& parameters, const Place& place) {
  while (name.starts_with("./")) name.erase(0, 2);
  while (name.ends_with('/')) name.pop_back();
  if (const std::string filled = fill(name, parameters); !is_contained_name(filled)) {
    throw InputError(place, fmt::format("'{}' must name something inside the program's working folder, "
                                        "without '..' or a leading '/'",
                                        filled));
  }
  return name;
}

/// Ships the file at a relative path, unless it is an input already. Returns its name in the working folder.
std::string ship(const std::string& path, const Place& place, Inputs& inputs, InputSet& shipped) {
  if (std::string name = fs::path{path}.lexically_normal(); shipped.find(name)) return name;
  inputs.file(path, place);  // Refuses a folder.
  const FileRef file = inputs.files(path, place).front();
  if (!shipped.find(file.name)) shipped.add(file, place);
  return file.name;
}

void read_command(const Value& listed, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  if (listed.is<std::string>() && trim(listed.text()).find(' ') != std::string::npos) {
    throw InputError(listed.place,
                     R"(a command is a list of arguments, such as ["./model", "--seed", "{seed}"]; )"
                     R"(for a shell line, write ["sh", "-c", "LINE"])");
  }
  program.command.clear();
  for (const Value& argument : listed.items()) {
    program.command.push_back(word_of(argument, "command"));
    warn_of_near_misses(argument, program.parameters, inputs);
  }
  if (program.command.empty() || program.command[0].empty())
    throw InputError(listed.place, "the command names no program");

  const std::string path = fill(program.command[0], program.parameters);
  if (path.starts_with('/') || path.find('/') == std::string::npos || differs_by_process(path)) return;
  const std::string name = ship(path, listed.place, inputs, plan.inputs);
  if (!plan.inputs.find(name)->executable) {
    throw InputError(
        listed.place,
        fmt::format("'{}' is not executable; run `chmod +x` on it, or put its interpreter first", path));
  }
  if (name != fs::path{path}.lexically_normal()) program.command[0] = "./" + name;
}

/// A file's name or, if it has a line end, the text itself.
void read_stdin(const Value& value, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  const std::string& text = value.text("stdin");
  if (text.find('\n') != std::string::npos) {
    warn_of_near_misses(value, program.parameters, inputs);
    for (const InterpreterCall& call : find_interpreters(fill(program.command, program.parameters))) {
      if (call.runs_stdin)
        refuse_values_as_code(placeholders_in_code(text), call.is_shell, value.place, plan, inputs);
    }
    plan.inputs.replace(inputs.keep(stdin_name, text));
    program.templates.emplace_back(stdin_name);
    program.stdin_file = stdin_name;
  } else if (text.starts_with('/') || differs_by_process(text)) {
    program.stdin_file = word_of(value, "stdin");
    warn_of_near_misses(value, program.parameters, inputs);
  } else {
    try {
      program.stdin_file = ship(fill(text, program.parameters), value.place, inputs, plan.inputs);
    } catch (const InputError& error) {
      throw InputError(fmt::format(R"({}. To give 'stdin' as text, end it with \n)", error.what()));
    }
  }
}

/// Ships the script in ["python3", "model.py"], as `read_command` does a program.
void ship_script(const Place& place, Inputs& inputs, ProgramSettings& plan) {
  const std::vector<InterpreterCall> calls =
      find_interpreters(fill(plan.program.command, plan.program.parameters));
  if (calls.empty() || calls[0].position != 0) return;
  const std::string name = fs::path{calls[0].script}.lexically_normal();
  if (is_contained_name(name) && !plan.inputs.find(name) && inputs.exists(name))
    ship(name, place, inputs, plan.inputs);
}

void read_checkpoint(const Value& value, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  const std::string typed = word_of(value, "checkpoint");
  program.checkpoint = inner_name(typed, program.parameters, value.place);
  if (typed.ends_with('/') && !inputs.is_resumed())
    throw InputError(value.place, checkpoint_is_folder(typed));
  warn_of_near_misses(value, program.parameters, inputs);
}

Value::List items_of(Fields& settings, std::string_view key) {
  const Value* value = settings.find(key);
  return value ? value->items() : Value::List{};
}

}  // namespace

std::string plain_text(std::string_view saved, std::string_view file) {
  if (saved.find('\0') != std::string_view::npos) {
    throw InputError(Place::in(file), "this file is UTF-16 or not text at all; save it as UTF-8");
  }
  if (saved.starts_with("\xEF\xBB\xBF")) saved.remove_prefix(3);
  std::string text;
  for (std::size_t at = 0; at < saved.size(); ++at) {
    if (!saved.substr(at).starts_with("\r\n")) text += saved[at] == '\r' ? '\n' : saved[at];
  }
  return text;
}

void InputSet::add(const FileRef& file, const Place& place) {
  const auto held = files_.try_emplace(file.name, file).first;
  if (file.is_folder() && !files_.contains(file.path())) return;
  const auto below = files_.lower_bound(file.name + '/');
  bool clashes =
      held->second.hash != file.hash || (below != files_.end() && below->first.starts_with(file.name + '/'));
  for (fs::path above = fs::path{file.name}.parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    clashes = clashes || files_.contains(above);
  }
  if (clashes)
    throw InputError(place, fmt::format("two inputs would both be at '{}' in the working folder", file.name));
}

const FileRef* InputSet::find(const std::string& name) const {
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : &found->second;
}

std::vector<FileRef> InputSet::sorted() const {
  std::vector<FileRef> files;
  files.reserve(files_.size());
  for (const auto& [name, file] : files_) files.push_back(file);
  return files;
}

Job ProgramSettings::job() const {
  // A sample goes alone if it may need its checkpoint, or if only one may ever be in doubt.
  const bool whole = program.unit != Program::Unit::sample || !program.checkpoint.empty() || !replicate;
  const std::uint64_t grid = program.unit == Program::Unit::chunk ? program.chunk_size : 1;
  return {.recipe = std::make_shared<const Recipe>(Recipe{runner, program.json(), inputs.sorted(),
                                                          whole ? Shape::whole : Shape::divisible, cores,
                                                          memory_bytes}),
          .samples = 1,
          .chunk_size = whole ? grid : 0,
          .allowed_end = program.is_adaptive() ? adaptive_chunk_end : nullptr,
          .replicate = replicate,
          .retries = retries,
          .time_limit = program.time_limit};
}

void ProgramReader::read_limits(Fields& settings, ProgramSettings& plan) {
  Program& program = plan.program;
  plan.replicate = settings.flag("replicate", plan.replicate);
  plan.retries =
      static_cast<std::uint32_t>(settings.integer("retries", plan.replicate ? 2 : 0, {0, 1'000'000}));
  plan.cores = static_cast<std::uint32_t>(settings.integer("cores", plan.cores, {1, 65'536}));
  plan.memory_bytes = settings.size_bytes("memory", plan.memory_bytes);
  program.time_limit = settings.duration("time_limit", program.time_limit);
  program.log_limit_bytes = settings.size_bytes("log_limit", program.log_limit_bytes);
  if (program.log_limit_bytes > max_log_bytes) {
    settings.refuse("log_limit",
                    "'log_limit' must be at most 8 MiB; write more to a file, and list it in 'outputs'");
  }
  settings.omit({"replicate", "retries", "cores", "memory", "time_limit", "log_limit"});
}

Value ProgramReader::given_parameters(Fields& settings, const std::vector<std::string>& swept_keys) {
  Value given{Value::Table{}};
  if (const Value* table = settings.find("params")) given = table->table("params");
  for (const std::string& key : swept_keys) {
    if (!equal_ignoring_case(key, "params") && !equal_ignoring_case(key, "seed"))
      given.set(key, settings.require(key));
  }
  return given;
}

Placeholders ProgramReader::read_parameters(Fields& settings, const std::vector<std::string>& swept_keys) {
  const Value given = given_parameters(settings, swept_keys);
  Placeholders parameters;
  for (const auto& entry : given.table()) add_parameter(parameters, entry.key, entry.value);
  if (!parameters.empty()) settings.record("params", given);
  // The resolved form cannot tell 1.10 from 1.1, but a program can.
  Value spellings;
  for (const auto& [name, value] : given.table()) {
    const bool is_plain = value.is<std::string>() || value.display() == to_json(value, JsonStyle::canonical);
    if (!is_plain) spellings.set(name, value.display());
  }
  if (!spellings.is_null()) settings.record("spelling of params", spellings);
  return parameters;
}

const ProgramReader::Template& ProgramReader::keep_template(const FileRef& source, Inputs& inputs,
                                                            const Place& place) {
  if (const auto known = templates_.find(source.hash); known != templates_.end()) return known->second;
  if (source.size_bytes > max_template_bytes) {
    throw InputError(place, fmt::format("the template '{}' is over the limit of {} MiB", source.name,
                                        max_template_bytes >> 20));
  }
  std::string text = plain_text(inputs.read(source), source.name);
  Template read{{}, has_count(text), is_shell_script(text), placeholders_in_code(text)};
  read.file = inputs.keep("", std::move(text));
  return templates_[source.hash] = std::move(read);
}

void ProgramReader::check_templates(Inputs& inputs, const ProgramSettings& plan) {
  const Program& program = plan.program;
  std::set<fs::path> run_by_shell;
  for (const InterpreterCall& call : find_interpreters(fill(program.command, program.parameters))) {
    if (call.is_shell)
      run_by_shell.insert(fs::path{call.runs_stdin ? program.stdin_file : call.script}.lexically_normal());
  }
  std::string keys;
  for (const Label& parameter : program.parameters) keys += parameter.key + '\n';
  for (const auto& [name, kept] : cell_templates_) {
    if (kept->is_shell_script || name.ends_with(".sh") || run_by_shell.contains(name))
      refuse_values_as_code(kept->placeholders, true, Place::in(name), plan, inputs);
    if (!spell_checked_.insert(Digest::of_parts({kept->file.hash.hex(), keys})).second) continue;
    std::vector<std::string> names(kept->placeholders.size());
    std::ranges::transform(kept->placeholders, names.begin(), &PlaceholderInCode::name);
    warn_of_near_misses(names, Place::in(name), program.parameters, inputs);
  }
}

bool ProgramReader::read_templates(Fields& settings, Inputs& inputs, ProgramSettings& plan) {
  const Placeholders& parameters = plan.program.parameters;
  bool counts = false;
  cell_templates_.clear();
  for (const Value& item : items_of(settings, "templates")) {
    std::vector<FileRef> sources;
    if (item.is<Value::Table>()) {
      for (const auto& entry : item.table()) {
        sources.push_back(inputs.file(fill(entry.value.text(entry.key), parameters), entry.value.place));
        sources.back().name = inner_name(fill(entry.key, parameters), {}, entry.value.place);
      }
    } else {
      sources = inputs.files(fill(item.text("templates"), parameters), item.place);
    }
    for (const FileRef& source : sources) {
      if (source.is_folder()) {
        plan.inputs.replace(source);
        continue;
      }
      const Template& kept = keep_template(source, inputs, item.place);
      cell_templates_[source.name] = &kept;
      plan.inputs.replace({source.name, kept.file.hash, kept.file.size_bytes, source.executable});
      plan.program.templates.push_back(source.name);
      counts = counts || kept.has_count;
    }
  }
  return counts;
}

void ProgramReader::read_inputs(Fields& settings, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  for (const Value& pattern : items_of(settings, "inputs")) {
    const std::string filled = fill(pattern.text("inputs"), program.parameters);
    if (differs_by_process(filled)) {
      throw InputError(pattern.place,
                       "all samples of a cell share their inputs; list the folder or a glob here, "
                       "and use the placeholder in the command");
    }
    // `setup` gets only what all cells share, so that one run of it serves them all.
    const bool is_for_setup = settings.has("setup") && filled == pattern.text();
    for (const FileRef& file : inputs.files(filled, pattern.place)) {
      plan.inputs.add(file, pattern.place);
      if (is_for_setup) program.setup_inputs.push_back(file.name);
    }
  }
  std::ranges::sort(program.setup_inputs);
  program.setup = settings.text("setup", program.setup);
  if (!inputs.is_resumed() &&
      (fill(program.setup, program.parameters) != program.setup || differs_by_process(program.setup))) {
    settings.refuse("setup",
                    "'setup' runs once for all cells and samples, so it takes no placeholder; use 'env', or "
                    "sweep 'setup' itself");
  }
}

void ProgramReader::read_version(Fields& settings, const std::vector<std::string>& swept_keys, Inputs& inputs,
                                 ProgramSettings& plan) {
  if (std::ranges::count(swept_keys, "version", lower_case) > 0) return;
  const Value* listed = settings.find("version");
  if (!listed) return;
  if (!listed->is<Value::List>() || listed->list().empty()) {
    throw InputError(
        listed->place,
        R"('version' is a command that prints the program's version, such as ["model", "--version"])");
  }
  for (const Value& argument : listed->list())
    plan.program.version_command.push_back(word_of(argument, "version"));
  refuse_values_as_code(plan.program.version_command, listed->place, plan, inputs);
}

void ProgramReader::read_environment(Fields& settings, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  const Value* table = settings.find("env");
  if (!table) return;
  settings.record("env", *table);
  for (const auto& entry : table->table("env")) {
    if (entry.key.empty() || entry.key.find_first_of({"=\0", 2}) != std::string::npos) {
      throw InputError(entry.value.place,
                       fmt::format("'{}' cannot be a variable's name", printable(entry.key)));
    }
    std::erase_if(program.environment, [&](const Label& earlier) { return earlier.key == entry.key; });
    program.environment.push_back({entry.key, word_of(entry.value, entry.key)});
    warn_of_near_misses(entry.value, program.parameters, inputs);
  }
}

void ProgramReader::read_outputs(Fields& settings, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  for (const Value& pattern : items_of(settings, "outputs")) {
    program.outputs.push_back(inner_name(word_of(pattern, "outputs"), program.parameters, pattern.place));
    warn_of_near_misses(pattern, program.parameters, inputs);
  }
}

void ProgramReader::record_files(Fields& settings, const ProgramSettings& plan) {
  const Program& program = plan.program;
  for (const auto& [key, names] : {std::pair{"outputs", program.outputs}, {"templates", program.templates}}) {
    if (!names.empty()) settings.record(key, Value::List(names.begin(), names.end()));
  }
  if (const std::vector<FileRef> files = plan.inputs.sorted();
      !std::ranges::all_of(files, &FileRef::is_folder))
    settings.record("inputs", digest_of(files).hex());
}

bool ProgramReader::read_program(Fields& settings, Inputs& inputs, ProgramSettings& plan) {
  Program& program = plan.program;
  for (const Value& name : items_of(settings, "paste_as_code"))
    plan.pasted_as_code.push_back(name.text("paste_as_code"));
  read_inputs(settings, inputs, plan);
  bool counts = read_templates(settings, inputs, plan);
  const Value& command = settings.require("command");
  read_command(command, inputs, plan);
  ship_script(command.place, inputs, plan);
  if (const Value* value = settings.find("stdin")) {
    read_stdin(*value, inputs, plan);
    counts = counts || has_count(value->text());
    settings.record("stdin", program.stdin_file);
  }
  read_environment(settings, inputs, plan);
  read_outputs(settings, inputs, plan);
  if (const Value* name = settings.find("checkpoint")) read_checkpoint(*name, inputs, plan);

  check_templates(inputs, plan);
  refuse_values_as_code(program.command, command.place, plan, inputs);
  refuse_unshipped_files(command.place, plan, inputs);

  settings.record("command", Value::List(program.command.begin(), program.command.end()));
  record_files(settings, plan);
  return counts || std::ranges::any_of(program.command, has_count) ||
         std::ranges::any_of(program.environment, has_count, &Label::value);
}

}  // namespace troupe
