// WfCommons' WfFormat. Up to 1.4 it has one list of tasks; from 1.5, a specification and an execution.
#include <fmt/core.h>

#include <forward_list>

#include "sim/base/text.hpp"
#include "sim/workflow/formats.hpp"
#include "sim/workflow/json_cursor.hpp"

namespace troupe {
namespace {

using Element = simdjson::dom::element;
using Object = simdjson::dom::object;

std::optional<Element> find(Object object, std::string_view key) {
  Element value;
  if (object[key].get(value) || value.is_null()) return std::nullopt;
  return value;
}

class WfFormatReader {
 public:
  WfFormatReader(std::string_view text, WorkflowBuilder& builder) : json_(text, builder), builder_(builder) {}

  void read() {
    bool has_workflow = false;
    json_.for_each_member("the file", [&](std::string_view key) {
      if (key == "workflow") {
        has_workflow = true;
        read_workflow_object();
        return;
      }
      const Element value = json_.value();
      if (key == "name" && value.is_string()) builder_.set_name(std::string_view{value});
      if (key == "schemaVersion") check_version(as_text(value, key));
    });
    json_.expect_end();
    builder_.move_to(0);
    if (!has_workflow) builder_.fail("not a WfFormat file: it has no 'workflow'");
    if (early_execution_) {
      json_.go_back_to(*early_execution_);
      for_each_object("tasks", [&](Object task) { read_executed_task(task); });
    }
    builder_.warn("execution records of unknown tasks, dropped", unknown_executions_);
  }

 private:
  /// Text, or a number that stands for text, such as an id. Valid until the next task.
  std::string_view as_text(Element value, std::string_view what) {
    if (value.is_string()) return std::string_view{value};
    if (!value.is_number()) builder_.fail(fmt::format("'{}' must be text, not {}", what, shown(value)));
    numbers_as_text_.push_front(simdjson::minify(value));
    return numbers_as_text_.front();
  }

  static std::string shown(Element value) {
    return value.is_array()    ? "a list"
           : value.is_object() ? "an object"
                               : quoted_name(simdjson::minify(value));
  }

  Object as_object(Element value, std::string_view what) const {
    if (!value.is_object()) builder_.fail(fmt::format("'{}' must hold objects, not {}", what, shown(value)));
    return value;
  }

  std::string_view text(Object object, std::string_view key) {
    const auto value = find(object, key);
    return value ? as_text(*value, key) : "";
  }

  /// `old_key` is the name that versions before 1.4 or 1.5 use.
  std::optional<double> number(Object object, std::string_view key, std::string_view old_key = {}) const {
    const auto value = find(object, key);
    if (!value) return old_key.empty() ? std::nullopt : number(object, old_key);
    if (value->is_string()) return read_number(std::string_view{*value}, key, builder_);
    if (!value->is_number()) builder_.fail(fmt::format("'{}' must be a number, not {}", key, shown(*value)));
    return double{*value};
  }

  template <class Visit>
  void for_each_in(Object object, std::string_view key, Visit visit) {
    const auto list = find(object, key);
    if (!list) return;
    if (!list->is_array()) builder_.fail(fmt::format("'{}' must be a list, not {}", key, shown(*list)));
    for (const Element item : simdjson::dom::array{*list}) visit(item);
  }

  template <class Visit>
  void for_each_text(Object object, std::string_view key, Visit visit) {
    for_each_in(object, key, [&](Element item) { visit(as_text(item, key)); });
  }

  void for_each_object(std::string_view list, const std::function<void(Object)>& visit) {
    json_.for_each_item(list, [&] {
      numbers_as_text_.clear();
      visit(as_object(json_.value(), list));
    });
  }

  void check_version(std::string_view version) {
    // The layout is taken from the content, as files misstate their version.
    if (parse_number(version.substr(0, version.find('.'))) > 1) {
      builder_.fail(fmt::format("WfFormat {} is newer than the 1.6 that Troupe reads", quoted_name(version)));
    }
    if (version.starts_with("1.") && parse_number(version.substr(2)) > 6) {
      builder_.warn(fmt::format("WfFormat {} is read as 1.6", quoted_name(version)));
    }
  }

  void read_workflow_object() {
    json_.for_each_member("workflow", [&](std::string_view key) {
      if (key == "jobs" || key == "tasks") {
        read_single_list(key);
      } else if (key == "specification") {
        json_.for_each_member(key, [&](std::string_view part) { read_specification(part); });
      } else if (key == "execution") {
        json_.for_each_member(key, [&](std::string_view part) { read_execution(part); });
      } else {
        json_.value();
      }
    });
  }

  void read_specification(std::string_view key) {
    if (key == "tasks") {
      for_each_object(key, [&](Object task) { read_task(task, find(task, "id") ? "id" : "name"); });
    } else if (key == "files") {
      for_each_object(key, [&](Object file) {
        builder_.set_file_size(builder_.file(text(file, "id")), number(file, "sizeInBytes").value_or(0));
      });
    } else {
      json_.value();
    }
  }

  void read_execution(std::string_view key) {
    if (key != "tasks") {
      json_.value();
    } else if (builder_.task_count() > 0) {
      for_each_object(key, [&](Object task) { read_executed_task(task); });
    } else {
      early_execution_ = json_.offset();
      for_each_object(key, [](Object) {});
    }
  }

  /// Tasks go by name, unless names repeat or the references are to ids.
  std::string_view identifying_key(std::string_view list) {
    NameTable names;
    NameTable ids;
    std::uint32_t count = 0;
    std::string reference;
    for_each_object(list, [&](Object task) {
      ++count;
      if (find(task, "name")) names.add(text(task, "name"));
      if (find(task, "id")) ids.add(text(task, "id"));
      for (const char* key : {"parents", "children"}) {
        if (reference.empty()) for_each_text(task, key, [&](std::string_view other) { reference = other; });
      }
    });
    const bool names_serve = names.size() == count && (names.find(reference) || !ids.find(reference));
    return names_serve || ids.size() < count ? "name" : "id";
  }

  void read_single_list(std::string_view list) {
    const std::size_t start = json_.offset();
    const std::string_view id_key = identifying_key(list);
    json_.go_back_to(start);
    for_each_object(list, [&](Object task) { read_task(task, id_key); });
  }

  void read_task(Object object, std::string_view id_key) {
    const std::string_view id = text(object, id_key);
    const std::string_view name = text(object, "name");
    const std::string_view category = text(object, "category");
    const TaskId task =
        builder_.add_task(id, category.empty() ? type_in_task_name(name.empty() ? id : name) : category);
    for_each_text(object, "parents", [&](std::string_view parent) { builder_.add_edge(parent, task); });
    for_each_text(object, "children", [&](std::string_view child) { builder_.add_edge(task, child); });
    for_each_text(object, "inferredParents", [&](auto parent) { builder_.mark_inferred(parent, task); });
    for_each_text(object, "inputFiles", [&](auto file) { builder_.add_input(task, builder_.file(file)); });
    for_each_text(object, "outputFiles", [&](auto file) { builder_.add_output(task, builder_.file(file)); });
    for_each_in(object, "files", [&](Element item) {
      const Object file = as_object(item, "files");
      add_linked_use(task, std::string{text(file, "path")}.append(text(file, "name")), text(file, "link"),
                     number(file, "sizeInBytes", "size"), builder_);
    });
    read_measurements(task, object);
  }

  void read_executed_task(Object object) {
    const std::string_view id = text(object, "id");
    const auto task = builder_.find_task(id, last_executed_ + 1);
    if (!task) {
      unknown_executions_.add(id);
      return;
    }
    executed_.resize(builder_.task_count());
    if (executed_[*task]) builder_.fail(fmt::format("task {} has two execution records", quoted_name(id)));
    executed_[*task] = true;
    last_executed_ = *task;
    read_measurements(*task, object);
  }

  void read_measurements(TaskId task, Object object) {
    if (const auto seconds = number(object, "runtimeInSeconds", "runtime"))
      builder_.set_runtime(task, *seconds);
    if (const auto cv = number(object, "runtimeCV")) builder_.set_runtime_cv(task, *cv);
    if (const auto cores = number(object, "coreCount", "cores")) builder_.set_cores(task, *cores);

    // The bare `arguments` of 1.0 and 1.1 name no program, so they make no command.
    const auto command = find(object, "command");
    if (!command) return;
    const std::string_view program =
        command->is_object() ? text(*command, "program") : as_text(*command, "command");
    if (program.empty()) return;
    builder_.add_command_word(task, program);
    for_each_text(command->is_object() ? Object{*command} : object, "arguments",
                  [&](std::string_view word) { builder_.add_command_word(task, word); });
  }

  JsonCursor json_;
  WorkflowBuilder& builder_;
  std::optional<std::size_t> early_execution_;  ///< Where its tasks stand, if before the specification's.
  std::vector<bool> executed_;
  TaskId last_executed_ = 0;
  std::forward_list<std::string> numbers_as_text_;
  Tally unknown_executions_;
};

}  // namespace

std::string_view type_in_task_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  for (const std::string_view joint : {"_ID", "_"}) {
    if (stem.size() < name.size() && stem.size() > joint.size() && stem.ends_with(joint)) {
      return stem.substr(0, stem.size() - joint.size());
    }
  }
  return name;
}

void read_wfformat(std::string_view text, WorkflowBuilder& builder) { WfFormatReader{text, builder}.read(); }

}  // namespace troupe
