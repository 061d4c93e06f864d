#include "sim/base/table_rows.hpp"

#include <algorithm>

#include "sim/base/text.hpp"

namespace troupe {
namespace {

std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  for (cell = trim(cell); cell.starts_with(no_break_space);) cell = trim(cell.substr(2));
  while (cell.ends_with(no_break_space)) cell = trim(cell.substr(0, cell.size() - 2));
  return cell;
}

}  // namespace

RowParser::RowParser(std::string_view text, std::size_t offset, std::uint32_t first_line, char separator)
    : text_(text), offset_(offset), next_line_(first_line) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, separator);
  csv_set_blk_size(&parser_, std::size_t{1} << 16);
}

RowParser::~RowParser() { csv_free(&parser_); }

void RowParser::on_cell(void* bytes, std::size_t size, void* self) {
  RowParser& rows = *static_cast<RowParser*>(self);
  const std::string_view cell = trim_cell({static_cast<const char*>(bytes), size});
  if (rows.cell_count_ == rows.cells_.size()) rows.cells_.emplace_back();
  rows.cells_[rows.cell_count_++] = cell;
  if (!cell.empty()) rows.width_ = rows.cell_count_;
}

void RowParser::on_row_end(int /*terminator*/, void* self) {
  static_cast<RowParser*>(self)->row_ended_ = true;
}

/// libcsv gets a line at a time, so that it never runs past the end of a row.
void RowParser::read_row() {
  row_offset_ = offset_;
  row_line_ = next_line_;
  cell_count_ = 0;
  row_ended_ = false;
  const std::string_view start = text_.substr(offset_, 3);
  is_comment_ = start == "```" || (start.starts_with('#') && trim(start.substr(1, 1)).empty());
  while (!row_ended_ && offset_ < text_.size()) {
    const std::string_view rest = text_.substr(offset_);
    std::size_t length =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    length = std::min(length + (rest.substr(length).starts_with("\r\n") ? 2 : 1), rest.size());
    csv_parse(&parser_, rest.data(), length, on_cell, on_row_end, this);
    offset_ += length;
    ++next_line_;
    if (is_comment_) break;  // A quote in a comment opens nothing.
  }
  if (!row_ended_) csv_fini(&parser_, on_cell, on_row_end, this);
}

bool RowParser::next() {
  width_ = 0;
  while (width_ == 0 && offset_ < text_.size()) read_row();
  return width_ > 0;
}

bool RowParser::has_open_quote() const {
  if (next_line_ == row_line_ + 1 && offset_ < text_.size()) return false;
  const std::string_view row = text_.substr(row_offset_, offset_ - row_offset_);
  csv_parser strict{};
  csv_init(&strict, next_line_ == row_line_ + 1 ? 0 : CSV_STRICT);
  csv_set_delim(&strict, parser_.delim_char);
  csv_set_blk_size(&strict, row.size() + 1);
  const bool parsed = csv_parse(&strict, row.data(), row.size(), nullptr, nullptr, nullptr) == row.size();
  csv_set_opts(&strict, CSV_STRICT | CSV_STRICT_FINI);
  const bool closed = csv_fini(&strict, nullptr, nullptr, nullptr) == 0;
  csv_free(&strict);
  return !parsed || !closed;
}

}  // namespace troupe
