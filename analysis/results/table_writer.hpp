#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "campaign/work/job.hpp"
#include "sim/base/files.hpp"
#include "sim/settings/value.hpp"

namespace troupe {

enum class Format { csv, jsonl, table, markdown, latex };

/// In the order of `Format`.
inline const std::vector<std::string> format_names{"csv", "jsonl", "table", "markdown", "latex"};
Format format_named(std::string_view name);

/// Programs get every digit and each row at once. People get rounded numbers in aligned columns.
inline bool is_for_programs(Format format) { return format == Format::csv || format == Format::jsonl; }

/// Writes a table in any format, in whole lines, so that users' text stays text. Null and NaN are empty
/// fields.
class TableWriter {
 public:
  struct Column {
    std::string name;
    bool is_numeric = false;  ///< Then it is aligned to the right.
  };

  TableWriter(Format format, std::vector<Column> columns, ByteSink sink);

  void add(const Value::List& row);
  /// A line across all columns. Formats for programs have none.
  void add_heading(std::string_view text);
  void finish();

 private:
  struct Line {
    std::vector<std::string> fields;
    bool is_heading = false;
  };

  void append_exact(const Value& value);
  std::string rounded_field(const Value& value) const;
  std::string aligned(const Line& line, const std::vector<std::size_t>& widths) const;

  Format format_;
  std::vector<Column> columns_;
  ByteSink sink_;
  std::string text_;
  std::vector<Line> lines_;
};

/// A key that has the name of one of a table's `own` columns becomes "sweep.KEY".
std::string label_column_name(const std::string& key, const std::vector<TableWriter::Column>& own);

/// A table's columns for swept keys, which differ between experiments.
class LabelColumns {
 public:
  void add(const std::vector<Label>& labels);

  /// These columns, then `own`.
  std::vector<TableWriter::Column> before(const std::vector<TableWriter::Column>& own) const;
  Value::List values(const std::vector<Label>& labels, Format format) const;

 private:
  std::vector<std::string> keys_;
};

}  // namespace troupe
