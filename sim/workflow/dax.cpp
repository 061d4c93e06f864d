// Pegasus DAX 2 and 3.
#include <fmt/core.h>
#include <pugixml.hpp>

#include "sim/base/text.hpp"
#include "sim/workflow/formats.hpp"
#include "sim/workflow/pegasus_profiles.hpp"

namespace troupe {
namespace {

constexpr std::size_t piece_bytes = std::size_t{256} << 10;

/// An element's name without its namespace prefix.
std::string_view name_of(pugi::xml_node node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

/// DAX 2 names a file with `file`, and DAX 3 with `name`.
std::string_view file_name_of(pugi::xml_node node) {
  return node.attribute("file").as_string(node.attribute("name").value());
}

Transformation transformation_of(pugi::xml_node node) {
  return {node.attribute("namespace").value(), node.attribute("name").value(),
          node.attribute("version").value()};
}

/// A tree of the whole document takes twice the memory of its text, so this parses a piece at a time. A piece
/// ends before a <job> or <child> and is wrapped in its own <adag>. A cut in the wrong place, such as inside
/// a comment, leaves the piece ill-formed, and a longer one is tried.
class DaxReader {
 public:
  DaxReader(std::string_view text, WorkflowBuilder& builder) : text_(text), builder_(builder) {}

  void read() {
    builder_.add_data_dependencies();
    while (piece_end_ < text_.size()) {
      const pugi::xml_node root = parse_next_piece();
      if (piece_start_ == 0) read_root(root);
      for (const pugi::xml_node node : root) read_top_element(node);
    }
    builder_.warn(sub_workflow_warning, sub_workflows_);
    if (stated_jobs_ != 0 && stated_jobs_ != builder_.task_count()) {
      builder_.warn(
          fmt::format("jobCount says {}, but there are {} jobs", stated_jobs_, builder_.task_count()));
    }
  }

 private:
  std::size_t cut_after(std::size_t offset) const {
    for (offset = text_.find('<', offset); offset < text_.size(); offset = text_.find('<', offset + 1)) {
      const std::string_view rest = text_.substr(offset);
      if (rest.starts_with("<job ") || rest.starts_with("<child ")) return offset;
    }
    return text_.size();
  }

  pugi::xml_node parse_next_piece() {
    piece_start_ = piece_end_;
    opening_ = piece_start_ == 0 ? "" : "<adag>";
    for (std::size_t length = piece_bytes;; length = 2 * (piece_end_ - piece_start_)) {
      piece_end_ = cut_after(piece_start_ + length);
      const bool is_last = piece_end_ == text_.size();
      piece_.assign(opening_).append(text_.substr(piece_start_, piece_end_ - piece_start_));
      if (!is_last) piece_ += "</adag>";
      const pugi::xml_parse_result result = document_.load_buffer_inplace(
          piece_.data(), piece_.size(), pugi::parse_default | pugi::parse_ws_pcdata, pugi::encoding_utf8);
      if (result) return document_.document_element();
      if (is_last) {
        move_to(result.offset);
        const bool is_cut = static_cast<std::size_t>(result.offset) + 1 >= piece_.size();
        builder_.fail("not valid XML: " +
                      (is_cut ? "the file ends too soon" : lower_case(result.description())));
      }
    }
  }

  void move_to(std::ptrdiff_t offset_in_piece) {
    builder_.move_to(piece_start_ + std::max<std::size_t>(offset_in_piece, opening_.size()) -
                     opening_.size());
  }
  void move_to(pugi::xml_node element) { move_to(element.offset_debug() - 1); }

  std::string_view required(pugi::xml_node node, const char* key) {
    const std::string_view value = node.attribute(key).value();
    if (value.empty()) {
      move_to(node);
      builder_.fail(fmt::format("<{}> has no '{}'", name_of(node), key));
    }
    return value;
  }

  std::optional<double> number(pugi::xml_node node, const char* key) const {
    const pugi::xml_attribute attribute = node.attribute(key);
    if (!attribute) return std::nullopt;
    return read_number(attribute.value(), key, builder_);
  }

  std::optional<double> size_of(pugi::xml_node file) const {
    if (const pugi::xml_node size = file.find_child_by_attribute("metadata", "key", "size")) {
      return parse_number(size.child_value());  // Metadata is free text.
    }
    return number(file, "size");
  }

  void read_root(pugi::xml_node root) {
    move_to(root);
    if (name_of(root) != "adag") {
      builder_.fail(fmt::format("not a DAX file: its root is {}, not 'adag'", quoted_name(root.name())));
    }
    builder_.set_name(root.attribute("name").value());
    stated_jobs_ = root.attribute("jobCount").as_uint();
  }

  void read_top_element(pugi::xml_node node) {
    if (node.type() != pugi::node_element) return;
    move_to(node);
    const std::string_view kind = name_of(node);
    if (kind == "job" || kind == "dax" || kind == "dag") {
      if (kind != "job") sub_workflows_.add(required(node, "id"));
      read_job(node);
    } else if (kind == "child") {
      const std::string_view child = required(node, "ref");
      for (const pugi::xml_node parent : node) {
        if (name_of(parent) == "parent") builder_.add_edge(required(parent, "ref"), child);
      }
    } else if (kind == "executable") {
      read_executable(node);
    } else if (kind == "file") {
      if (const auto size = size_of(node)) builder_.set_file_size(builder_.file(file_name_of(node)), *size);
    }
  }

  PegasusProfiles profiles_of(pugi::xml_node node) {
    PegasusProfiles profiles;
    for (const pugi::xml_node part : node) {
      if (name_of(part) != "profile") continue;
      move_to(part);
      profiles.set({part.attribute("namespace").value(), part.attribute("key").value()}, part.child_value(),
                   builder_);
    }
    move_to(node);
    return profiles;
  }

  void read_executable(pugi::xml_node executable) {
    const auto add = [&](const PegasusProfiles& profiles) {
      if (builder_.task_count() > 0 && profiles != PegasusProfiles{})
        builder_.fail("an <executable> that sets a runtime or cores must come before the jobs");
      catalog_.add(transformation_of(executable), profiles);
    };
    const PegasusProfiles common = profiles_of(executable);
    bool has_sites = false;
    for (const pugi::xml_node site : executable) {
      if (name_of(site) != "pfn") continue;
      add(common.overridden_by(profiles_of(site)));
      has_sites = true;
    }
    if (!has_sites) add(common);
  }

  void read_job(pugi::xml_node job) {
    const std::string_view program = job.attribute("name").as_string(job.attribute("file").value());
    const TaskId task = builder_.add_task(required(job, "id"), program);
    for (const pugi::xml_node part : job) {
      if (part.type() != pugi::node_element) continue;
      move_to(part);
      const std::string_view kind = name_of(part);
      if (kind == "uses") {
        add_linked_use(task, file_name_of(part), part.attribute("link").value(), size_of(part), builder_);
      } else if (kind == "argument" && name_of(job) == "job") {
        read_command(task, program, part);
      }
    }
    catalog_.apply(task, transformation_of(job), profiles_of(job), builder_);
    if (const auto runtime_s = number(job, "runtime")) builder_.set_runtime(task, *runtime_s);
    if (const auto cores = number(job, "cores")) builder_.set_cores(task, *cores);
  }

  /// An <argument> mixes text and file elements. White space in the text, outside quotes, separates its
  /// words.
  void read_command(TaskId task, std::string_view program, pugi::xml_node argument) {
    builder_.add_command_word(task, program);
    std::string word;
    char quote = 0;
    for (const pugi::xml_node part : argument) {
      if (part.type() == pugi::node_element) word += file_name_of(part);
      for (const char letter : std::string_view{part.value()}) {
        if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
          quote = quote == 0 ? letter : '\0';
        } else if (quote != 0 || !trim({&letter, 1}).empty()) {
          word += letter;
        } else if (!word.empty()) {
          builder_.add_command_word(task, std::exchange(word, {}));
        }
      }
    }
    if (!word.empty()) builder_.add_command_word(task, word);
  }

  std::string_view text_;
  WorkflowBuilder& builder_;
  std::size_t piece_start_ = 0;
  std::size_t piece_end_ = 0;
  std::string_view opening_;
  std::string piece_;
  pugi::xml_document document_;
  unsigned stated_jobs_ = 0;
  TransformationCatalog catalog_;
  Tally sub_workflows_;
};

}  // namespace

void read_dax(std::string_view text, WorkflowBuilder& builder) { DaxReader{text, builder}.read(); }

}  // namespace troupe
