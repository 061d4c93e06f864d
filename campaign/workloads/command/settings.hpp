#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "campaign/work/workload.hpp"
#include "campaign/workloads/command/interpreters.hpp"
#include "campaign/workloads/command/program.hpp"

namespace troupe {

/// Text as an editor saved it, without its BOM and with plain line ends. Throws InputError for UTF-16.
std::string plain_text(std::string_view saved, std::string_view file);

/// The files that a program finds in its working folder, by name.
class InputSet {
 public:
  /// Throws InputError if the name is taken by another file, or is also a folder's.
  void add(const FileRef& file, const Place& place);
  void replace(const FileRef& file) { files_.insert_or_assign(file.name, file); }
  const FileRef* find(const std::string& name) const;
  std::vector<FileRef> sorted() const;

 private:
  std::map<std::string, FileRef> files_;
};

/// A program with all that its jobs need.
struct ProgramSettings {
  Program program;
  InputSet inputs;
  std::uint32_t cores = 1;
  std::uint64_t memory_bytes = 0;
  std::uint32_t retries = 0;
  bool replicate = true;
  std::vector<std::string> pasted_as_code;  ///< Parameters whose values the user means as code.
  const char* runner = command_runner_name;

  /// A job of one sample, still without its id and cell.
  Job job() const;
};

/// Reads the settings of programs, and checks them. One reader serves all cells of an experiment.
class ProgramReader {
 public:
  /// `time_limit`, `retries`, `replicate`, `cores`, `memory` and `log_limit`. None can alter a result.
  static void read_limits(Fields& settings, ProgramSettings& plan);
  /// `inputs` and `setup`.
  static void read_inputs(Fields& settings, Inputs& inputs, ProgramSettings& plan);
  static void read_environment(Fields& settings, Inputs& inputs, ProgramSettings& plan);
  static void read_outputs(Fields& settings, Inputs& inputs, ProgramSettings& plan);
  /// Puts the names of the outputs and templates, and the content of the inputs, in the resolved form.
  static void record_files(Fields& settings, const ProgramSettings& plan);
  /// `inputs`, `setup`, `templates`, `command`, `stdin`, `env`, `outputs` and `checkpoint`. They add to what
  /// `plan` holds, whose parameters must be set. Returns whether the program is told its `{count}`.
  bool read_program(Fields& settings, Inputs& inputs, ProgramSettings& plan);

  /// `version`, unless that is a swept parameter.
  static void read_version(Fields& settings, const std::vector<std::string>& swept_keys, Inputs& inputs,
                           ProgramSettings& plan);

  /// `params`, and the swept keys: as a table, and checked and recorded as placeholders.
  static Value given_parameters(Fields& settings, const std::vector<std::string>& swept_keys);
  static Placeholders read_parameters(Fields& settings, const std::vector<std::string>& swept_keys);

 private:
  struct Template {
    FileRef file;
    bool has_count = false;
    bool is_shell_script = false;
    std::vector<PlaceholderInCode> placeholders;
  };

  void check_templates(Inputs& inputs, const ProgramSettings& plan);
  bool read_templates(Fields& settings, Inputs& inputs, ProgramSettings& plan);
  const Template& keep_template(const FileRef& source, Inputs& inputs, const Place& place);

  std::unordered_map<Digest, Template> templates_;         ///< By the hash of the user's file.
  std::map<std::string, const Template*> cell_templates_;  ///< Of the program being read, by name.
  std::set<Digest> spell_checked_;
};

}  // namespace troupe
