#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "campaign/store/records.hpp"

namespace troupe {

/// What a row is of, with one value in each column.
struct TidyLabels {
  /// Replaces a label of the same key.
  void set(const std::string& key, std::string text, Value value);

  std::vector<Label> labels;
  Value::List values;  ///< Of each label, with its type.
};

/// Makes the labels of a frame. Beyond those of a CSV, they have the parameters inside swept tables. An
/// episode's also have its workflow, cloud and policies whether swept or not, and what other experiments
/// sweep.
///
/// It reads the campaign's text, since labels have lost their types and settings leave out defaults.
class TidyLabeller {
 public:
  explicit TidyLabeller(const CampaignPlan& plan);

  /// `position` is the experiment's in the plan, and `labels` are the cell's and its job's.
  TidyLabels of(std::uint32_t position, const Cell& cell, const std::vector<Label>& labels) const;

 private:
  struct Experiment {
    std::string name;
    bool plays_episodes = false;
    Value written;
    std::map<std::string, std::map<std::string, Value>> choices;  ///< By swept key and label.
  };

  Value value_of(const Experiment& experiment, const Label& swept) const;

  std::vector<Experiment> experiments_;
  /// In lower case. A policy comes before a swept "autoscaler.vms", which overrules its parameter.
  std::vector<std::string> episode_keys_{"workflow", "cloud"};
  /// Columns of CSV sweeps with a value such as 007 or 3.10, which as a number would lose digits.
  std::set<std::string> text_keys_;
};

/// The same as `typed_label`, but a number without a point or an exponent is an integer.
Value label_value(const std::string& label);

}  // namespace troupe
