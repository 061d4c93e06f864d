#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "campaign/store/records.hpp"

namespace troupe {

/// Whether a program's row speaks for a chunk, and so carries a `count`.
inline bool is_chunk_row(const StoredJob& job, const Record& record) {
  return record.range.count() > 1 || job.recipe->shape == Shape::whole;
}

/// The name of a result whose own name is taken by one of Troupe's columns.
inline std::string displaced_name(std::string_view name) { return "output." + std::string{name}; }

/// A name, as what is left of it without any "output." in front, and how often that stood there.
struct DisplacedName {
  explicit DisplacedName(std::string_view name) : base(name) {
    constexpr std::string_view prefix = "output.";
    for (; base.starts_with(prefix); ++depth) base.remove_prefix(prefix.size());
  }

  std::string_view base;
  std::size_t depth = 0;
};

/// Whether a program merely repeats a column's value, in this spelling or another.
bool repeats(std::string_view printed, std::string_view column);

/// Reads the JSON objects that users' programs print. Views last until the next call.
class ProgramRowParser {
 public:
  struct Field {
    std::string_view key;
    std::string text;  ///< A string's content, or the JSON of anything else.
    bool is_string = false;

    bool is_null() const { return !is_string && text == "null"; }
  };

  ProgramRowParser();
  ~ProgramRowParser();

  const std::vector<Field>& fields(const std::string& row);

  /// Visits the numbers, with `true` as 1, `false` as 0 and `null` as NaN. Those in inner objects are named
  /// "outer.inner", or "outer.[inner]" if the row also has a key of that name.
  void numbers(const std::string& row, const std::function<void(std::string_view, double)>& visit);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<Field> fields_;
};

}  // namespace troupe
