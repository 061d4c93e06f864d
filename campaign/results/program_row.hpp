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

/// Whether a key is a column's name or a displaced form of it, which must move on too, to make room.
inline bool must_give_way(std::string_view key, std::string_view column) {
  constexpr std::string_view prefix = "output.";
  while (key != column && key.starts_with(prefix)) key.remove_prefix(prefix.size());
  return key == column;
}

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

  /// Visits the numbers, with `true` as 1 and `false` as 0. Those in inner objects are named "outer.inner".
  void numbers(const std::string& row, const std::function<void(std::string_view, double)>& visit);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<Field> fields_;
};

}  // namespace troupe
