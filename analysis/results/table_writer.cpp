#include "analysis/results/table_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/results/field_text.hpp"
#include "analysis/results/selection.hpp"
#include "sim/base/table.hpp"
#include "sim/base/text.hpp"
#include "sim/settings/json_writer.hpp"

namespace troupe {
namespace {

std::size_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

Format format_named(std::string_view name) {
  return static_cast<Format>(std::ranges::find(format_names, name) - format_names.begin());
}

TableWriter::TableWriter(Format format, std::vector<Column> columns, ByteSink sink)
    : format_(format), columns_(std::move(columns)), sink_(std::move(sink)) {
  Value::List names;
  for (const Column& column : columns_) names.emplace_back(column.name);
  if (format_ != Format::jsonl) add(names);
}

void TableWriter::append_exact(const Value& value) {
  if (value.is<double>() && value.is_finite_number()) {
    std::array<char, max_number_chars> digits;
    text_.append(digits.data(), write_number(digits.data(), value.number()) - digits.data());
  } else if (format_ == Format::jsonl) {
    text_ += to_json(value);
  } else if (value.is<std::string>()) {
    append_csv_cell(text_, value.text());
  } else if (!value.is_null() && !value.is<double>()) {
    append_csv_cell(text_, value.display());
  }
}

std::string TableWriter::rounded_field(const Value& value) const {
  if (value.is_null() || (value.is<double>() && !value.is_finite_number())) return "";
  const std::string text = value.is<double>() ? rounded_text(value.number()) : printable(value.display());
  return format_ == Format::latex      ? latex_field(text)
         : format_ == Format::markdown ? markdown_field(text)
                                       : text;
}

void TableWriter::add(const Value::List& row) {
  if (!is_for_programs(format_)) {
    Line& line = lines_.emplace_back();
    for (const Value& value : row) line.fields.push_back(rounded_field(value));
    line.fields.resize(columns_.size());
    return;
  }
  if (format_ == Format::jsonl) {
    auto object = JsonWriter::object(text_);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      object.member(columns_[i].name);
      append_exact(row[i]);
    }
    object.close();
  } else {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (i > 0) text_ += ',';
      append_exact(row[i]);
    }
  }
  text_ += '\n';
  if (text_.size() < (1 << 16)) return;
  sink_(text_);
  text_.clear();
}

void TableWriter::add_heading(std::string_view text) {
  if (!is_for_programs(format_)) lines_.push_back({{rounded_field(text)}, true});
}

std::string TableWriter::aligned(const Line& line, const std::vector<std::size_t>& widths) const {
  const bool is_latex = format_ == Format::latex;
  const bool is_markdown = format_ == Format::markdown;
  if (line.is_heading) {
    const std::string& title = line.fields[0];
    if (is_latex)
      return fmt::format("\\multicolumn{{{}}}{{l}}{{\\textbf{{{}}}}} \\\\\n", widths.size(), title);
    return is_markdown ? fmt::format("| **{}** {}\n", title, std::string(widths.size(), '|')) : title + '\n';
  }
  std::string text;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const std::string padding(widths[i] - count_characters(line.fields[i]), ' ');
    if (i > 0) text += is_latex ? " & " : is_markdown ? " | " : "  ";
    text += columns_[i].is_numeric ? padding + line.fields[i] : line.fields[i] + padding;
  }
  if (is_latex) return text + " \\\\\n";
  if (is_markdown) return "| " + text + " |\n";
  const bool is_indented = lines_.size() > 1 && lines_[1].is_heading;
  return (is_indented ? "  " : "") + text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

void TableWriter::finish() {
  if (is_for_programs(format_)) return sink_(text_);
  std::vector<std::size_t> widths(columns_.size(), format_ == Format::markdown ? 3 : 0);
  for (const Line& line : lines_) {
    for (std::size_t i = 0; i < widths.size() && !line.is_heading; ++i) {
      widths[i] = std::max(widths[i], count_characters(line.fields[i]));
    }
  }
  std::string sides;
  Line rule;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    sides += columns_[i].is_numeric ? 'r' : 'l';
    rule.fields.push_back(std::string(std::max<std::size_t>(widths[i], 1) - 1, '-') +
                          (columns_[i].is_numeric ? ':' : '-'));
  }
  if (format_ == Format::latex) text_ += "\\begin{tabular}{" + sides + "}\n\\hline\n";
  text_ += aligned(lines_[0], widths);
  if (format_ == Format::latex) text_ += "\\hline\n";
  if (format_ == Format::markdown) text_ += aligned(rule, widths);
  for (std::size_t i = 1; i < lines_.size(); ++i) text_ += aligned(lines_[i], widths);
  if (format_ == Format::latex) text_ += "\\hline\n\\end{tabular}\n";
  sink_(text_);
}

std::string label_column_name(const std::string& key, const std::vector<TableWriter::Column>& own) {
  return std::ranges::count(own, key, &TableWriter::Column::name) > 0 ? "sweep." + key : key;
}

void LabelColumns::add(const std::vector<Label>& labels) {
  for (const Label& label : labels) {
    if (std::ranges::find(keys_, label.key) == keys_.end()) keys_.push_back(label.key);
  }
}

std::vector<TableWriter::Column> LabelColumns::before(const std::vector<TableWriter::Column>& own) const {
  std::vector<TableWriter::Column> columns;
  columns.reserve(keys_.size() + own.size());
  for (const std::string& key : keys_) columns.push_back({label_column_name(key, own)});
  columns.insert(columns.end(), own.begin(), own.end());
  return columns;
}

Value::List LabelColumns::values(const std::vector<Label>& labels, Format format) const {
  Value::List values;
  for (const std::string& key : keys_) {
    const Label* label = find_label(labels, key);
    values.push_back(!label                    ? Value{}
                     : format == Format::jsonl ? typed_label(label->value)
                                               : Value{label->value});
  }
  return values;
}

}  // namespace troupe
