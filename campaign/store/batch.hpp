#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "campaign/store/records.hpp"

namespace troupe {

/// Changes that the store applies in order, and that become durable together.
struct Batch {
  /// Names a file on its way in from a node.
  using Upload = std::uint64_t;

  struct JobRange {
    Digest job;
    Range range;
  };

  /// Replaces the plan, and unlists every job.
  struct NewPlan {
    std::shared_ptr<const CampaignPlan> plan;
  };
  /// Bytes that a workload made, to be an input of its jobs.
  struct Kept {
    std::shared_ptr<const std::string> bytes;
  };
  /// Adds to the end of an upload.
  struct Piece {
    Upload upload = 0;
    std::shared_ptr<const std::string> bytes;
  };
  struct Discarded {
    Upload upload = 0;
  };
  struct Result {
    Digest job;
    Range range;
    std::string node;
    std::shared_ptr<const Output> output;
    std::string cell_folder;      ///< Under outputs/.
    std::string range_folder;     ///< If not empty, replaces the range's name.
    std::vector<Upload> uploads;  ///< One for each of the output's files.
  };
  /// What a failed process left. No result depends on it.
  struct FailedFiles {
    std::string folder;
    std::vector<FileRef> files;
    std::vector<Upload> uploads;  ///< One for each of the files.
  };
  /// Deletes the results and checkpoints that overlap the range, and the job's state.
  struct Revoked : JobRange {};
  struct FailuresCleared : JobRange {};
  struct State {
    Digest job;
    std::uint64_t position = 0;
    std::shared_ptr<const std::string> bytes;
  };
  struct Checkpoint {
    Digest job;
    std::uint64_t first = 0;
    FileRef file;
    std::optional<Upload> upload;  ///< Without one, the checkpoint is dropped.
  };
  struct Note {
    std::string key;
    std::string json;
  };

  using Change = std::variant<NewPlan, StoredJob, Kept, Piece, Discarded, Result, Revoked, Failure,
                              FailedFiles, FailuresCleared, State, Checkpoint, AttemptRecord, Note>;

  std::vector<Change> changes;
};

}  // namespace troupe
