#pragma once

#include <csv.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Splits text into rows of cells with libcsv. It is Table's helper, and knows nothing of headers.
class RowParser {
 public:
  /// `first_line` is the number of the line at `offset`.
  RowParser(std::string_view text, std::size_t offset, std::uint32_t first_line, char separator);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser();

  /// Moves to the next row that has a cell with something in it.
  bool next();

  /// Trimmed, up to the last that is not empty.
  std::span<const std::string> cells() const { return {cells_.data(), width_}; }
  /// Whether the row holds a separator, if only before empty cells.
  bool is_split() const { return cell_count_ > 1; }
  /// Whether the row is a line that starts with "# ", a lone "#", or the fence of a Markdown block.
  bool is_comment() const { return is_comment_; }
  std::uint32_t line() const { return row_line_; }
  std::size_t offset() const { return row_offset_; }
  /// Whether a stray quote ran this row into the following lines.
  bool has_open_quote() const;

 private:
  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row_end(int terminator, void* self);
  void read_row();

  std::string_view text_;
  std::size_t offset_;
  std::size_t row_offset_ = 0;
  std::uint32_t next_line_;
  std::uint32_t row_line_ = 0;
  csv_parser parser_{};
  std::vector<std::string> cells_;
  std::size_t cell_count_ = 0;
  std::size_t width_ = 0;
  bool row_ended_ = false;
  bool is_comment_ = false;
};

}  // namespace troupe
