#include "sim/workflow/write.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "sim/base/text.hpp"
#include "sim/settings/json_writer.hpp"
#include "sim/workflow/formats.hpp"

namespace troupe {
namespace {

void flush_if_full(std::string& out, const ByteSink& sink) {
  if (out.size() < std::size_t{1} << 16) return;
  sink(out);
  out.clear();
}

bool fits_id(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || letter == '-' || letter == '_' || letter == '.';
}

/// "align_s_1" for "align (s=1)".
std::string id_like(std::string_view name) {
  std::string id;
  for (const char letter : name) {
    if (fits_id(letter) || !id.ends_with('_')) id += fits_id(letter) ? letter : '_';
  }
  if (id.size() > 1 && id.ends_with('_')) id.pop_back();
  return id;
}

/// Distinct ids for distinct names. A name that is a valid id stays as it is.
class Ids {
 public:
  explicit Ids(const std::vector<std::string>& names) : names_(names) {
    const auto is_valid = [](const std::string& name) { return std::ranges::all_of(name, fits_id); };
    if (std::ranges::all_of(names, is_valid)) return;
    NameTable taken;
    for (const std::string& name : names) {
      if (is_valid(name)) taken.add(name);
    }
    for (std::uint32_t number = 0; number < names.size(); ++number) {
      if (is_valid(names[number])) continue;
      std::string id = id_like(names[number]);
      while (taken.find(id)) id += fmt::format(".{}", number);
      taken.add(id);
      changed_.emplace(number, std::move(id));
    }
  }

  const std::string& operator[](std::uint32_t number) const {
    const auto found = changed_.find(number);
    return found == changed_.end() ? names_[number] : found->second;
  }

 private:
  const std::vector<std::string>& names_;
  std::unordered_map<std::uint32_t, std::string> changed_;
};

class WfFormatWriter {
 public:
  WfFormatWriter(const Workflow& workflow, const WfFormatNotes& notes, const ByteSink& sink)
      : workflow_(workflow),
        notes_(notes),
        sink_(sink),
        task_ids_(workflow.task_names),
        file_ids_(workflow.file_names) {}

  void write() {
    auto top = JsonWriter::object(out_, {"", "\n", " "});
    top.add("name", workflow_.name.empty() ? "workflow" : workflow_.name);
    if (!notes_.description.empty()) top.add("description", notes_.description);
    top.add("schemaVersion", "1.5");
    if (!notes_.recovery.is_null()) top.member("recovery") += to_json(notes_.recovery, JsonStyle::pretty);
    auto workflow = JsonWriter::object(top.member("workflow"), spaced);
    auto specification = JsonWriter::object(workflow.member("specification"), spaced);
    put_tasks(JsonWriter::list(specification.member("tasks"), one_a_line));
    put_files(JsonWriter::list(specification.member("files"), one_a_line));
    specification.close();
    if (std::ranges::any_of(workflow_.tasks, &Task::has_runtime)) {
      auto execution = JsonWriter::object(workflow.member("execution"), spaced);
      execution.add("makespanInSeconds", to_seconds(notes_.makespan));
      execution.add("executedAt", notes_.executed_at);
      put_runtimes(JsonWriter::list(execution.member("tasks"), one_a_line));
      execution.close();
    }
    workflow.close();
    top.close();
    sink_(out_ += '\n');
  }

 private:
  static constexpr JsonSpacing spaced{"", " ", " "};
  static constexpr JsonSpacing one_a_line{"\n", "\n"};

  JsonWriter start_record(JsonWriter& list, const std::string& id) {
    flush_if_full(out_, sink_);
    auto record = JsonWriter::object(list.item());
    append_json_string(record.member("id"), id);
    return record;
  }

  template <class Items, class TextOf>
  static void put_texts(std::string& out, const Items& items, TextOf text_of) {
    auto list = JsonWriter::list(out);
    for (const auto& item : items) append_json_string(list.item(), text_of(item));
    list.close();
  }

  void put_tasks(JsonWriter list) {
    const auto task_id = [&](TaskId other) -> std::string_view { return task_ids_[other]; };
    const auto file_id = [&](const FileUse& use) -> std::string_view { return file_ids_[use.file]; };
    for (TaskId task = 0; task < workflow_.size(); ++task) {
      const std::string& name = workflow_.task_names[task];
      const std::string& type = workflow_.type_names[workflow_.tasks[task].type];
      JsonWriter record = start_record(list, task_ids_[task]);
      append_json_string(record.member("name"), name);
      if (type_in_task_name(name) != type) record.add("category", type);
      put_texts(record.member("parents"), workflow_.parents[task], task_id);
      put_texts(record.member("children"), workflow_.children[task], task_id);
      if (!workflow_.inferred_parents.items.empty() && !workflow_.inferred_parents[task].empty()) {
        put_texts(record.member("inferredParents"), workflow_.inferred_parents[task], task_id);
      }
      put_texts(record.member("inputFiles"), workflow_.inputs[task], file_id);
      put_texts(record.member("outputFiles"), workflow_.outputs[task], file_id);
      record.close();
    }
    list.close("\n");
  }

  void put_files(JsonWriter list) {
    std::vector<std::int64_t> sizes_bytes(workflow_.file_names.size(), -1);
    for (const auto* uses : {&workflow_.outputs, &workflow_.inputs}) {
      for (const FileUse& use : uses->items) {
        if (sizes_bytes[use.file] < 0) sizes_bytes[use.file] = use.size_bytes;
      }
    }
    for (FileId file = 0; file < sizes_bytes.size(); ++file) {
      if (sizes_bytes[file] < 0) continue;
      JsonWriter record = start_record(list, file_ids_[file]);
      if (file_ids_[file] != workflow_.file_names[file]) record.add("name", workflow_.file_names[file]);
      record.add("sizeInBytes", sizes_bytes[file]);
      record.close();
    }
    list.close("\n");
  }

  void put_runtimes(JsonWriter list) {
    for (TaskId id = 0; id < workflow_.size(); ++id) {
      const Task& task = workflow_.tasks[id];
      if (!task.has_runtime) continue;  // The schema allows no record without one.
      JsonWriter record = start_record(list, task_ids_[id]);
      record.add("runtimeInSeconds", to_seconds(task.runtime));
      // As a double, a float would be written with digits that it does not have.
      if (task.runtime_cv > 0) record.member("runtimeCV") += fmt::to_string(task.runtime_cv);
      if (task.cores > 1) record.add("coreCount", task.cores);
      if (const auto words = workflow_.commands[id]; !words.empty()) {
        auto command = JsonWriter::object(record.member("command"));
        command.add("program", words.front());
        put_texts(command.member("arguments"), words.subspan(1), std::identity{});
        command.close();
      }
      if (!notes_.measurements.empty()) record.add("measurements", notes_.measurements[id]);
      record.close();
    }
    list.close("\n");
  }

  const Workflow& workflow_;
  const WfFormatNotes& notes_;
  const ByteSink& sink_;
  Ids task_ids_;
  Ids file_ids_;
  std::string out_;
};

/// In a label Graphviz reads backslash escapes and HTML entities.
std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
    if (letter == '&') escaped += "amp;";
  }
  return escaped;
}

}  // namespace

void write_wfformat(const Workflow& workflow, const WfFormatNotes& notes, const ByteSink& sink) {
  WfFormatWriter{workflow, notes, sink}.write();
}

void write_dot(const Workflow& workflow, const ByteSink& sink) {
  constexpr unsigned colours = 12;
  std::string out = fmt::format(
      "digraph \"{}\" {{\n  node [shape=box, style=\"rounded,filled\", colorscheme=set312, "
      "fontname=Helvetica];\n",
      dot_text(workflow.name));
  for (TaskId id = 0; id < workflow.size(); ++id) {
    const Task& task = workflow.tasks[id];
    const std::string& type = workflow.type_names[task.type];
    std::string label = dot_text(workflow.task_names[id]);
    if (workflow.task_names[id].find(type) == std::string::npos) label += "\\n" + dot_text(type);
    if (task.has_runtime) label += "\\n" + duration_text(task.runtime);
    out += fmt::format("  {} [label=\"{}\", fillcolor={}];\n", id, label, task.type % colours + 1);
    flush_if_full(out, sink);
  }
  for (TaskId child = 0; child < workflow.size(); ++child) {
    for (const TaskId parent : workflow.parents[child]) {
      const bool inferred = !workflow.inferred_parents.items.empty() &&
                            std::ranges::binary_search(workflow.inferred_parents[child], parent);
      out += fmt::format("  {} -> {}{};\n", parent, child, inferred ? " [style=dashed]" : "");
      flush_if_full(out, sink);
    }
  }
  sink(out + "}\n");
}

}  // namespace troupe
