// Pegasus 5 workflows.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <deque>
#include <map>
#include <sstream>

#include "sim/base/text.hpp"
#include "sim/workflow/formats.hpp"
#include "sim/workflow/pegasus_profiles.hpp"

namespace troupe {
namespace {

constexpr std::size_t max_yaml_bytes = std::size_t{64} << 20;

struct Node {
  enum class Kind : std::uint8_t { null, text, list, map };

  Kind kind = Kind::null;
  std::uint32_t offset = 0;
  std::string text;
  std::vector<const Node*> items;  ///< In a map, keys and values in turn.
};

/// A document in a fifth of the memory that yaml-cpp's own tree takes.
class Tree : public YAML::EventHandler {
 public:
  const Node& root() const { return nodes_.at(0); }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(Node::Kind::null, mark, anchor); }
  void OnAlias(const YAML::Mark&, YAML::anchor_t anchor) override { attach(*anchored_.at(anchor)); }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& text) override {
    add(Node::Kind::text, mark, anchor).text = text;
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back(&add(Node::Kind::list, mark, anchor));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back(&add(Node::Kind::map, mark, anchor));
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapEnd() override { open_.pop_back(); }

 private:
  Node& add(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    nodes_.push_back({kind, static_cast<std::uint32_t>(mark.pos)});
    if (anchor != YAML::NullAnchor) anchored_[anchor] = &nodes_.back();
    attach(nodes_.back());
    return nodes_.back();
  }

  void attach(const Node& node) {
    if (!open_.empty()) open_.back()->items.push_back(&node);
  }

  std::deque<Node> nodes_;
  std::vector<Node*> open_;
  std::map<YAML::anchor_t, const Node*> anchored_;
};

class PegasusReader {
 public:
  PegasusReader(std::size_t text_bytes, WorkflowBuilder& builder)
      : steps_left_(100 * text_bytes), builder_(builder) {}

  void read(const Node& root) {
    builder_.set_name(text(root, "name"));
    for (const Node* replica : list(member(root, "replicaCatalog"), "replicas")) {
      if (const auto size = size_of(*replica))
        builder_.set_file_size(builder_.file(text(*replica, "lfn")), *size);
    }
    builder_.add_data_dependencies();
    for (const Node* entry : list(member(root, "transformationCatalog"), "transformations"))
      read_transformation(*entry);
    for (const Node* job : list(root, "jobs")) read_job(*job);
    for (const Node* dependency : list(root, "jobDependencies")) {
      const std::string_view parent = text(*dependency, "id");
      if (parent.empty()) builder_.fail("a dependency has no 'id'");
      for (const Node* child : list(*dependency, "children"))
        builder_.add_edge(parent, as_text(*child, "children"));
    }
    builder_.warn(sub_workflow_warning, sub_workflows_);
  }

 private:
  /// Through aliases a short text could stand for billions of nodes, so each visit is counted.
  void visit(const Node& node) {
    if (&node != &absent_) builder_.move_to(node.offset);
    const std::size_t steps = 1 + node.items.size() + node.text.size();
    if (steps > steps_left_) builder_.fail("aliases make the workflow over 100 times as large as its file");
    steps_left_ -= steps;
  }

  /// Null if `map` is, or if it lacks the key. A mapping that is merged in by "<<" counts, one level deep.
  const Node& member(const Node& map, std::string_view key, bool with_merged = true) {
    if (map.kind == Node::Kind::null) return absent_;
    visit(map);
    if (map.kind != Node::Kind::map)
      builder_.fail(fmt::format("expected a mapping with keys such as '{}'", key));
    for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) {
      if (map.items[i]->text == key) return *map.items[i + 1];
    }
    return with_merged ? member(member(map, "<<", false), key, false) : absent_;
  }

  const std::vector<const Node*>& list(const Node& map, std::string_view key) {
    const Node& value = member(map, key);
    visit(value);
    if (value.kind != Node::Kind::null && value.kind != Node::Kind::list)
      builder_.fail(fmt::format("'{}' must be a list", key));
    return value.items;
  }

  std::string_view as_text(const Node& value, std::string_view what) {
    visit(value);
    if (value.kind != Node::Kind::null && value.kind != Node::Kind::text)
      builder_.fail(fmt::format("'{}' must be text", what));
    return value.text;
  }

  std::string_view text(const Node& map, std::string_view key) { return as_text(member(map, key), key); }

  std::optional<double> size_of(const Node& file) {
    const std::string_view size = text(file, "size");
    if (!size.empty()) return read_number(size, "size", builder_);
    return parse_number(text(member(file, "metadata"), "size"));  // Metadata is free text.
  }

  Transformation transformation_of(const Node& node) {
    return {text(node, "namespace"), text(node, "name"), text(node, "version")};
  }

  PegasusProfiles profiles_of(const Node& node) {
    PegasusProfiles profiles;
    const Node& all = member(node, "profiles");
    for (const ProfileKey& key : profile_keys) {
      const std::string_view value = text(member(all, key.name_space), key.key);
      if (!value.empty()) profiles.set(key, value, builder_);
    }
    return profiles;
  }

  void read_transformation(const Node& entry) {
    const Transformation program = transformation_of(entry);
    const PegasusProfiles common = profiles_of(entry);
    const std::vector<const Node*>& sites = list(entry, "sites");
    for (const Node* site : sites) catalog_.add(program, common.overridden_by(profiles_of(*site)));
    if (sites.empty()) catalog_.add(program, common);
  }

  void read_job(const Node& job) {
    const std::string_view id = text(job, "id");
    const std::string_view program = text(job, "name");
    const std::string_view inner_file = text(job, "file");
    visit(job);
    const TaskId task = builder_.add_task(id, program.empty() ? inner_file : program);
    if (!program.empty()) {
      builder_.add_command_word(task, program);
      for (const Node* word : list(job, "arguments")) {
        builder_.add_command_word(
            task, word->kind == Node::Kind::map ? text(*word, "lfn") : as_text(*word, "arguments"));
      }
    } else if (!inner_file.empty()) {
      sub_workflows_.add(id);
    }
    for (const Node* use : list(job, "uses")) {
      const auto size = size_of(*use);
      const std::string_view name = text(*use, "lfn");
      add_linked_use(task, name, text(*use, "type"), size, builder_);
    }
    const Transformation transformation = transformation_of(job);
    catalog_.apply(task, transformation, profiles_of(job), builder_);
  }

  const Node absent_{};
  std::size_t steps_left_;
  WorkflowBuilder& builder_;
  TransformationCatalog catalog_;
  Tally sub_workflows_;
};

}  // namespace

void read_pegasus_yaml(std::string_view text, WorkflowBuilder& builder) {
  if (!text.starts_with("jobs:") && text.find("\njobs:") == std::string_view::npos &&
      text.find("\n\"jobs\":") == std::string_view::npos) {
    builder.fail("not a workflow: expected DAX (XML), WfFormat (JSON), or Pegasus YAML with a 'jobs' list");
  }
  if (text.size() > max_yaml_bytes) {
    builder.fail(fmt::format("the file is over the limit of {} MiB for YAML", max_yaml_bytes >> 20));
  }
  try {
    std::istringstream stream{std::string{text}};
    Tree tree;
    if (YAML::Parser{stream}.HandleNextDocument(tree)) PegasusReader{text.size(), builder}.read(tree.root());
  } catch (const YAML::Exception& error) {
    if (!error.mark.is_null()) builder.move_to(error.mark.pos);
    builder.fail("not valid YAML: " + printable(error.msg));
  }
}

}  // namespace troupe
