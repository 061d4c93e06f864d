#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "campaign/store/records.hpp"

namespace troupe {

/// The values of a campaign's `env`. They often hold tokens, and people pass reports on.
class Secrets {
 public:
  explicit Secrets(const CampaignPlan& plan);

  /// The campaign file without them.
  const std::string& campaign_text() const { return campaign_text_; }
  /// For what a program printed.
  std::string hidden_in(std::string text) const;

 private:
  void read_toml(std::string_view text, std::string_view file);
  void read_montera(std::string_view text, std::string_view file);

  std::string campaign_text_;
  std::vector<std::string> values_;
};

}  // namespace troupe
