#include "campaign/file/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "sim/base/table.hpp"
#include "sim/base/text.hpp"

namespace troupe {
namespace {

constexpr std::string_view csv_key = "from_csv";

bool is_csv_key(std::string_view key) { return equal_ignoring_case(key, csv_key); }

/// { from = 1, to = 9, step = 2 }, with both ends included.
struct Steps {
  double from = 0;
  double step = 1;
  double count = 0;

  static bool is(const Value& value) {
    return value.is<Value::Table>() && (value.find_in_any_case("from") || value.find_in_any_case("to")) &&
           !value.find_in_any_case("name");
  }

  explicit Steps(const Value& table) {
    Fields fields{table, "a range"};
    constexpr Bounds<double> any{-1e15, 1e15};
    from = fields.number("from", {}, any);
    const double to = fields.number("to", {}, any);
    step = fields.number("step", to < from ? -1 : 1, any);
    fields.finish();
    if (step == 0 || (to - from) / step < 0)
      fields.refuse("step", "this step never gets from 'from' to 'to'");
    count = std::floor((to - from) / step + 1e-9) + 1;
  }

  /// Rounded, so that the third step of 0.1 is the 0.3 that a user would type.
  Value at(std::size_t index) const {
    const double exact = from + step * static_cast<double>(index);
    if (exact == std::floor(exact)) return static_cast<std::int64_t>(exact);
    return std::abs(exact) < std::abs(step) * 1e-9 ? 0 : *parse_number(fmt::format("{:.14g}", exact));
  }
};

double count_values(const Value& value);

double count_item(const Value& item) {
  if (Steps::is(item)) return Steps{item}.count;
  double count = 1;
  if (item.is<Value::Table>()) {
    for (const auto& entry : item.table()) count *= count_values(entry.value);
  }
  return count;
}

double count_values(const Value& value) {
  double count = 0;
  for (const Value& item : value.items()) count += count_item(item);
  if (count == 0) throw InputError(value.place, "this list is empty, so the sweep would have no cells");
  return count;
}

/// "fixed(type=small vms=4)". A table's own `label` stands for all that does not vary.
std::string label_of(const Value& table, const std::vector<std::string>& details) {
  const Value::Entry* name = table.find_in_any_case("label");
  if (!name) name = table.find_in_any_case("name");
  if (!name) return fmt::format("{}", fmt::join(details, " "));
  return details.empty() ? name->value.display()
                         : fmt::format("{}({})", name->value.display(), fmt::join(details, " "));
}

std::vector<Sweep::Choice> expand(const Value& value);

/// Appends each combination of the lists and ranges inside `written`.
void expand_table(const Value& written, std::vector<Sweep::Choice>& expanded) {
  struct Partial {
    Value table{Value::Table{}};
    std::vector<std::string> details;
  };
  std::vector<Partial> partials(1);
  partials[0].table.place = written.place;
  const bool has_label = written.find_in_any_case("label") != nullptr;
  for (const auto& [key, value] : written.table()) {
    const std::vector<Sweep::Choice> choices = expand(value);
    const bool is_detail = !equal_ignoring_case(key, "name") && !equal_ignoring_case(key, "label") &&
                           (!has_label || choices.size() > 1);
    for (const Partial& before : std::exchange(partials, {})) {
      for (const Sweep::Choice& choice : choices) {
        Partial& grown = partials.emplace_back(before);
        grown.table.set(key, choice.value);
        if (!is_detail) continue;
        grown.details.push_back(key + "=" +
                                (choice.value.is<Value::Table>() ? "(" + choice.label + ")" : choice.label));
      }
    }
  }
  for (const Partial& whole : partials)
    expanded.push_back({whole.table, label_of(whole.table, whole.details)});
}

std::vector<Sweep::Choice> expand(const Value& value) {
  std::vector<Sweep::Choice> choices;
  for (const Value& item : value.items()) {
    if (Steps::is(item)) {
      const Steps steps{item};
      for (std::size_t i = 0; i < static_cast<std::size_t>(steps.count); ++i) {
        Value number = steps.at(i);
        number.place = item.place;
        choices.push_back({number, number.display()});
      }
    } else if (item.is<Value::Table>()) {
      expand_table(item, choices);
    } else {
      choices.push_back({item, item.display()});
    }
  }
  return choices;
}

/// A number where the cell is one, however a spreadsheet spelt it. Codes such as 007, and lists such as
/// 64,32, stay text.
Value value_of_cell(const Table& table, std::size_t column) {
  const std::string_view text = table.cell(column);
  if (equal_ignoring_case(text, "true") || equal_ignoring_case(text, "false"))
    return equal_ignoring_case(text, "true");
  const bool is_code = text.size() > 1 && text[0] == '0' && std::isdigit(static_cast<unsigned char>(text[1]));
  const bool is_list = text.find(',') != std::string_view::npos && table.mixes_decimal_marks();
  const auto number = is_code || is_list ? std::nullopt : table.try_number(column);
  if (!number) return text;
  if (*number != std::floor(*number)) return *number;
  if (std::abs(*number) < 0x1p53) return static_cast<std::int64_t>(*number);
  // A double would change the last digits of a long whole number.
  return text.find_first_not_of("-0123456789") == std::string_view::npos ? Value{text} : Value{*number};
}

/// A program takes any key, so a first row that is no header would silently be lost, or shift the cells.
void check_header(const Table& table) {
  for (const std::string& name : table.header()) {
    const bool is_title = table.header().size() == 1 && name.find(' ') != std::string::npos;
    if (!is_title && !parse_number(name)) continue;
    throw InputError(
        table.place(),
        fmt::format("'{}' is no name for a key; start the file with a header that names each column",
                    printable(shortened(name, 80))));
  }
}

/// A swept table adds to the experiment's table or name, so `learner.lambda = [0, 1]` does what it says.
void apply_choice(Value& settings, const std::string& key, const Value& swept) {
  const Value::Entry* given = settings.find_in_any_case(key);
  if (!given) return settings.set(key, swept);
  const Value& own = given->value;
  const bool adds = swept.is<Value::Table>() && !swept.find_in_any_case("name");
  if (!adds || !(own.is<Value::Table>() || own.is<std::string>())) {
    throw InputError(own.place, fmt::format("'{}' is also swept; give it in one place", printable(key)));
  }
  Value combined = own.is<Value::Table>() ? own : Value{Value::Table{{"name", own}}};
  combined.place = own.place;
  for (const auto& entry : swept.table()) combined.set_in_any_case(entry.key, entry.value);
  settings.set_in_any_case(key, std::move(combined));
}

}  // namespace

Sweep::Sweep(const Value* table, Value base, bool keys_are_free, Inputs& inputs, std::uint64_t cells_left)
    : base_(std::move(base)) {
  const Value::Table entries = table ? table->table("sweep") : Value::Table{};
  std::vector<Column> csv;
  double count = 1;
  for (const auto& [key, value] : entries) {
    if (is_csv_key(key)) csv = read_csv(value, inputs);
    count *= is_csv_key(key) ? static_cast<double>(csv[0].choices.size()) : count_values(value);
  }
  if (count > static_cast<double>(cells_left)) {
    throw InputError(table ? table->place : Place{},
                     fmt::format("this sweep has {} cells; a campaign may have {} in all",
                                 count < 1e19 ? count_text(static_cast<std::uint64_t>(count))
                                              : fmt::format("{:.1e}", count),
                                 count_text(max_cells)));
  }
  for (const auto& [key, value] : entries) {
    add_axis(is_csv_key(key) ? csv : std::vector<Column>{{key, value.place, 0, expand(value)}}, inputs);
  }
  find_owners(keys_are_free);
}

std::vector<Sweep::Column> Sweep::read_csv(const Value& path, Inputs& inputs) {
  const std::string text = inputs.read(inputs.file(path.text(csv_key), path.place));
  Table table{text, path.text()};
  check_header(table);
  const Place header = table.place();
  std::vector<Column> columns;
  for (const std::string& name : table.header()) columns.push_back({name, header});
  while (table.next_row() && columns[0].choices.size() <= max_cells) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      // A first column with no name is the row number that pandas and R write.
      if (column > 0 && columns[column].key.empty() && !table.cell(column).empty())
        throw InputError(table.place(),
                         fmt::format("column {} has a value, but no name in the header", column + 1));
      Value value = value_of_cell(table, column);
      value.place = table.place();
      value.header_line = header.line;
      if (value.is_number() && parse_number(table.cell(column)) == value.number()) {
        value.spelling = std::make_shared<const std::string>(table.cell(column));
      }
      columns[column].choices.push_back({value, value.display()});
    }
  }
  if (columns[0].choices.empty())
    throw InputError(Place::in(path.text()), "there are no rows under the header");
  std::erase_if(columns, [](const Column& column) { return column.key.empty(); });
  return columns;
}

void Sweep::add_axis(std::vector<Column> columns, Inputs& inputs) {
  std::vector<std::size_t>& distinct = axes_.emplace_back();
  std::unordered_map<std::string, std::size_t> first_rows;
  for (std::size_t row = 0; row < columns[0].choices.size(); ++row) {
    std::string shown;
    for (const Column& column : columns)
      shown += fmt::format("{}{} = {}", shown.empty() ? "" : ", ", column.key, column.choices[row].label);
    const std::size_t first = first_rows.try_emplace(shown, row).first->second;
    const Place& place = columns[0].choices[row].value.place;
    if (first == row) {
      distinct.push_back(row);
    } else if (std::ranges::all_of(columns, [&](const Column& column) {
                 return column.choices[row].value == column.choices[first].value;
               })) {
      inputs.warn(fmt::format("{}: '{}' is listed twice, and runs once", place.text(), shown));
    } else {
      throw InputError(
          place,
          fmt::format("two different cells would both appear as '{}'; give them different labels", shown));
    }
  }
  for (Column& column : columns) {
    const auto is_key = [&](std::string_view other) { return equal_ignoring_case(column.key, other); };
    if (std::ranges::any_of(keys_, is_key))
      throw InputError(column.place, fmt::format("'{}' is swept twice", printable(column.key)));
    if (is_key("experiment") || is_key("sample") || is_key("repetition") || is_key("kind")) {
      throw InputError(column.place, fmt::format("'{}' is Troupe's own, so it cannot be swept", column.key));
    }
    keys_.push_back(column.key);
    column.axis = axes_.size() - 1;
    columns_.push_back(std::move(column));
  }
}

/// Turns a column such as "autoscaler.vms" into the tables that TOML makes of that dotted key.
void Sweep::find_owners(bool keys_are_free) {
  for (Column& column : columns_) {
    const std::string owner = column.key.substr(0, column.key.find('.'));
    const auto is_owner = [&](const std::string& key) { return equal_ignoring_case(key, owner); };
    if (owner == column.key) continue;
    if (!base_.find_in_any_case(owner) && (keys_are_free || std::ranges::none_of(keys_, is_owner))) continue;
    column.owner = owner;
    for (Choice& choice : column.choices) {
      // An empty cell leaves out a parameter that its row's policy does not have.
      Value::Table parameters;
      if (!choice.label.empty()) parameters.push_back({column.key.substr(owner.size() + 1), choice.value});
      choice.value = std::move(parameters);
    }
  }
}

std::vector<std::string> Sweep::whole_keys() const {
  std::vector<std::string> keys;
  for (const Column& column : columns_) {
    if (column.owner.empty()) keys.push_back(column.key);
  }
  return keys;
}

void Sweep::for_each(const std::function<void(Value, std::vector<Label>)>& visit) const {
  std::vector<std::size_t> chosen(axes_.size());
  const auto choice_in = [&](const Column& column) -> const Choice& {
    return column.choices[axes_[column.axis][chosen[column.axis]]];
  };
  while (true) {
    Value settings = base_;
    std::vector<Label> labels;
    labels.reserve(columns_.size());
    for (const Column& column : columns_) {
      if (column.owner.empty()) apply_choice(settings, column.key, choice_in(column).value);
      labels.push_back({column.key, choice_in(column).label});
    }
    for (const Column& column : columns_) {
      if (!column.owner.empty()) apply_choice(settings, column.owner, choice_in(column).value);
    }
    visit(std::move(settings), std::move(labels));
    std::size_t axis = axes_.size();
    while (axis > 0 && ++chosen[axis - 1] == axes_[axis - 1].size()) chosen[--axis] = 0;
    if (axis == 0) return;
  }
}

}  // namespace troupe
