#include "campaign/store/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "campaign/store/reader.hpp"
#include "campaign/store/sealed.hpp"

namespace troupe {
namespace {

// `sealed` columns hold the truth, with a checksum. The others only find rows.
constexpr const char* schema = R"(
  CREATE TABLE plan(sealed BLOB);
  CREATE TABLE job_count(listed INTEGER);
  CREATE TABLE notes(key TEXT PRIMARY KEY, sealed BLOB);
  CREATE TABLE jobs(id BLOB PRIMARY KEY, experiment TEXT, fingerprint TEXT, cell BLOB, sequential INTEGER, listed INTEGER, sealed BLOB);
  CREATE INDEX jobs_by_experiment ON jobs(experiment);
  CREATE TABLE results(job BLOB, first INTEGER, end INTEGER, node TEXT, sealed BLOB, packed BLOB);
  CREATE UNIQUE INDEX results_in_order ON results(job, end, first);
  CREATE TABLE failures(job BLOB, first INTEGER, end INTEGER, sealed BLOB, PRIMARY KEY(job, first));
  CREATE TABLE states(job BLOB PRIMARY KEY, hash BLOB, sealed BLOB, bytes BLOB);
  CREATE INDEX states_by_hash ON states(hash);
  CREATE TABLE checkpoints(job BLOB, first INTEGER, sealed BLOB, PRIMARY KEY(job, first));
  CREATE TABLE kept(hash BLOB PRIMARY KEY, bytes BLOB);
  CREATE TABLE files(path TEXT PRIMARY KEY, hash BLOB, job BLOB, first INTEGER);
  CREATE INDEX files_by_hash ON files(hash);
  CREATE INDEX files_by_job ON files(job, first);
  CREATE TABLE moves(source TEXT, target TEXT);
  CREATE TABLE history(sealed BLOB);
)";

}  // namespace

StoreWriter::StoreWriter(RunFolder folder)
    : folder_(std::move(folder)),
      database_(folder_.database(), Database::Mode::write),
      files_(folder_, database_) {
  database_.run_script(
      "PRAGMA page_size = 16384;"
      "PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 67108864");
  has_schema_ = database_.query("SELECT 1 FROM sqlite_schema").step();
}

// One plain file opens anywhere, also from a read-only copy.
StoreWriter::~StoreWriter() {
  if (is_sound_ && folder_.is_held_by_this_process())
    database_.try_script("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = DELETE");
}

void StoreWriter::transaction(const std::function<void()>& work) {
  folder_.require_held();
  database_.run("BEGIN IMMEDIATE");
  try {
    work();
    files_.before_commit();
    folder_.require_held();
    database_.run("COMMIT");
  } catch (...) {
    database_.try_script("ROLLBACK");
    throw;
  }
  files_.after_commit();
}

void StoreWriter::check_integrity() {
  if (auto check = database_.query("PRAGMA integrity_check(1)"); check.step() && check.bytes(0) != "ok") {
    throw Error(Place::in(folder_.database().native()),
                fmt::format("the store is damaged beyond repair, and was left as it is: {}", check.bytes(0)));
  }
  is_sound_ = true;
  if (has_schema_) transaction([&] { files_.recover(); });
}

Progress StoreWriter::recover(std::vector<std::string>& damage) {
  Progress progress;
  if (has_schema_) {
    transaction([&] {
      recover_results(progress, damage);
      recover_states(progress, damage);
      for (auto query = database_.query("SELECT sealed, rowid FROM failures"); query.step();) {
        if (const auto failure = unseal<Failure>(query.bytes(0))) {
          progress[failure->job].failed.add(failure->range);
        } else {
          database_.run("DELETE FROM failures WHERE rowid = ?", query.number(1));
        }
      }
      for (auto query = database_.query("SELECT sealed FROM checkpoints"); query.step();) {
        if (const auto mark = unseal<Bookmark>(query.bytes(0))) {
          progress[mark->job].checkpoints[mark->position] = mark->file;
        }
      }
    });
  }
  // A write-ahead log needs memory that all readers share, which only a local disk gives.
  database_.run_script(is_local_disk(folder_.root()) ? "PRAGMA journal_mode = WAL"
                                                     : "PRAGMA journal_mode = DELETE");
  return progress;
}

void StoreWriter::recover_results(Progress& progress, std::vector<std::string>& damage) {
  for (auto query = database_.query("SELECT job, first, end, sealed, packed, rowid FROM results");
       query.step();) {
    const Range range{query.number(1), query.number(2)};
    const auto header = unseal<ResultHeader>(query.bytes(3));
    if (header && header->job == query.digest(0) && header->range == range &&
        header->packed_hash == Digest::of(query.bytes(4))) {
      progress[header->job].done.add(range);
      continue;
    }
    damage.push_back(
        fmt::format("the chunk of samples {} to {} fails its checksum", range.first, range.end - 1));
    files_.remove(query.digest(0), range);
    database_.run("DELETE FROM results WHERE rowid = ?", query.number(5));
  }
}

// A training goes on only from a state that is whole and follows a gap-free run of rounds.
void StoreWriter::recover_states(Progress& progress, std::vector<std::string>& damage) {
  auto query = database_.query(
      "SELECT id, states.sealed, bytes, hash FROM jobs LEFT JOIN states ON job = id WHERE sequential");
  while (query.step()) {
    const Digest job = query.digest(0);
    if (query.bytes(1).empty() && !progress.contains(job)) continue;
    JobProgress& held = progress[job];
    const auto mark = unseal<Bookmark>(query.bytes(1));
    if (mark && mark->job == job && mark->file.hash == Digest::of(query.bytes(2)) &&
        mark->file.hash == query.digest(3) && held.done.count() == mark->position &&
        held.done.contains({0, mark->position})) {
      held.state = mark->file;
      continue;
    }
    damage.emplace_back("a training lacks a round or its checkpoint");
    revoke({job, {0, max_samples}});
    progress.erase(job);
  }
}

void StoreWriter::forget(const std::string& experiment) {
  if (!has_schema_) return;
  transaction([&] {
    for (auto query = database_.query("SELECT id FROM jobs WHERE experiment = ?", experiment);
         query.step();) {
      revoke({query.digest(0), {0, max_samples}});
      database_.run("DELETE FROM failures WHERE job = ?", query.digest(0));
    }
  });
}

std::vector<LostOutput> StoreWriter::find_lost_outputs(const Plan& plan) {
  std::vector<LostOutput> lost;
  if (!has_schema_) return lost;
  std::unordered_set<Digest> cells;
  for (const PlannedExperiment& experiment : plan.experiments) {
    for (const Cell& cell : experiment.cells) cells.insert(cell.id);
  }
  const auto is_gone = [&](const std::filesystem::path& path) {
    return !std::filesystem::exists(folder_.root() / path);
  };
  for (auto files =
           database_.query("SELECT path, job, first, cell, experiment FROM files JOIN jobs ON job = id "
                           "WHERE path LIKE 'outputs/%' ORDER BY files.job, first");
       files.step();) {
    std::filesystem::path path{files.bytes(0)};
    const Digest job = files.digest(1);
    const std::uint64_t first = files.number(2);
    const bool is_known = !lost.empty() && lost.back().job == job && lost.back().range.first == first;
    if (is_known || !cells.contains(files.digest(3)) || !is_gone(path)) continue;
    auto result = database_.query("SELECT sealed FROM results WHERE job = ? AND end > ? ORDER BY end LIMIT 1",
                                  job, first);
    const auto header = result.step() ? unseal<ResultHeader>(result.bytes(0)) : std::nullopt;
    if (!header) continue;
    const auto written =
        std::ranges::find(header->files, first, [](const OutputFile& file) { return file.range.first; });
    if (written == header->files.end()) continue;
    while (path.has_parent_path() && is_gone(path.parent_path())) path = path.parent_path();
    lost.push_back({job, written->range, std::string{files.bytes(4)}, path});
  }
  return lost;
}

void StoreWriter::forget(const std::vector<LostOutput>& lost) {
  if (lost.empty()) return;
  transaction([&] {
    for (const LostOutput& output : lost) cut_out(output.job, output.range);
  });
}

// One stored result may hold many samples, each with its own folder.
void StoreWriter::cut_out(const Digest& job, Range range) {
  std::optional<ResultHeader> header;
  Output output;
  std::string node;
  if (auto query = database_.query(
          "SELECT sealed, packed, node FROM results WHERE job = ? AND end > ? ORDER BY end LIMIT 1", job,
          range.first);
      query.step()) {
    header = unseal<ResultHeader>(query.bytes(0));
    output.packed = query.bytes(1);
    node = query.bytes(2);
  }
  if (!header || header->packed_hash != Digest::of(output.packed)) return;  // `recover` drops it whole.
  revoke({job, range});
  output.records = std::move(header->records);
  output.files = std::move(header->files);
  for (const Range rest : {Range{header->range.first, range.first}, Range{range.end, header->range.end}}) {
    if (!rest.empty()) write_rows(job, rest, node, output.slice(header->range, rest));
  }
}

void StoreWriter::forget_failures() {
  if (!has_schema_) return;
  transaction([&] {
    std::set<Digest> needed;
    for (auto query =
             database_.query("SELECT sealed FROM jobs WHERE listed AND id IN (SELECT job FROM failures)");
         query.step();) {
      const auto job = unseal<StoredJob>(query.bytes(0));
      if (!job) continue;
      for (const FileRef& input : job->recipe->inputs) needed.insert(input.hash);
    }
    for (const Digest& hash : needed) {
      for (const Batch::JobRange& changed : files_.find_changed(hash)) revoke(changed);
    }
    database_.run("DELETE FROM failures");
  });
}

void StoreWriter::forget_superseded() {
  transaction([&] {
    for (auto query = database_.query("SELECT id FROM jobs WHERE NOT listed AND EXISTS (SELECT 1 FROM files "
                                      "WHERE job = id) AND cell IN (SELECT cell FROM jobs WHERE listed)");
         query.step();) {
      files_.set_aside(query.digest(0));
      revoke({query.digest(0), {0, max_samples}});
    }
  });
}

void StoreWriter::rename_cells(const Plan& plan) {
  if (has_schema_) transaction([&] { files_.rename_cells(plan); });
}

void StoreWriter::revoke(const Batch::JobRange& revoked) {
  const auto& [job, range] = revoked;
  database_.run("DELETE FROM results WHERE job = ? AND end > ? AND first < ?", job, range.first, range.end);
  database_.run("DELETE FROM states WHERE job = ?", job);
  database_.run("DELETE FROM checkpoints WHERE job = ? AND first >= ? AND first < ?", job, range.first,
                range.end);
  files_.remove(job, range);
}

void StoreWriter::commit(const Batch& batch) {
  transaction([&] {
    if (!has_schema_) {
      database_.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                       store_application_id, store_format_version, schema));
    }
    write_jobs(batch);
    for (const auto& bytes : batch.kept) {
      database_.run("REPLACE INTO kept VALUES(?, ?)", Digest::of(*bytes), Blob{*bytes});
    }
    for (const auto& revoked : batch.revoked) revoke(revoked);
    for (const auto& cleared : batch.cleared_failures) clear_failures(cleared);
    for (const Failure& failure : batch.failures) write_failure(failure);
    for (const auto& left : batch.failed_files) files_.add_failed(left);
    for (const auto& checkpoint : batch.checkpoints) write_checkpoint(checkpoint);
    for (const auto& result : batch.results) write_result(result);
    for (const auto& [job, position, bytes] : batch.states) {
      const Bookmark mark{job, position, {"state", Digest::of(*bytes), bytes->size()}};
      database_.run("REPLACE INTO states VALUES(?, ?, ?, ?)", job, mark.file.hash, Blob{seal(mark)},
                    Blob{*bytes});
    }
    if (!batch.history.empty()) database_.run("INSERT INTO history VALUES(?)", Blob{seal(batch.history)});
    for (const auto& [key, json] : batch.notes)
      database_.run("REPLACE INTO notes VALUES(?, ?)", key, Blob{seal(json)});
  });
  has_schema_ = true;
}

// A resumed campaign lists its jobs again, mostly as they were, so only the rows that differ are written.
void StoreWriter::write_jobs(const Batch& batch) {
  if (batch.plan) {
    plan_ = batch.plan;
    listed_.clear();
    database_.run("REPLACE INTO plan(rowid, sealed) VALUES(1, ?)", Blob{seal(*plan_)});
  }
  const std::size_t listed_before = listed_.size();
  for (const StoredJob& job : batch.jobs) {
    const PlannedExperiment& experiment = plan_->experiments[job.experiment];
    listed_.insert(job.id);
    database_.run(
        "INSERT INTO jobs VALUES(?1, ?2, ?3, ?4, ?5, 1, ?6) ON CONFLICT DO UPDATE "
        "SET fingerprint = ?3, listed = 1, sealed = ?6 WHERE (fingerprint, listed, sealed) IS NOT (?3, 1, "
        "?6)",
        job.id, experiment.name, experiment.fingerprint, experiment.cells[job.cell].id,
        std::uint64_t{job.recipe->shape == Shape::sequential}, Blob{seal(job)});
  }
  if (batch.plan) {
    for (auto query = database_.query("SELECT id, rowid FROM jobs WHERE listed"); query.step();) {
      if (!listed_.contains(query.digest(0)))
        database_.run("UPDATE jobs SET listed = 0 WHERE rowid = ?", query.number(1));
    }
  }
  if (listed_.size() != listed_before || batch.plan) {
    database_.run("REPLACE INTO job_count(rowid, listed) VALUES(1, ?)", std::uint64_t{listed_.size()});
  }
}

void StoreWriter::write_result(const Batch::Result& result) {
  write_rows(result.job, result.range, result.node, *result.output);
  files_.add_outputs(result);
}

void StoreWriter::write_rows(const Digest& job, Range range, const std::string& node, const Output& output) {
  const ResultHeader header{job, range, Digest::of(output.packed), output.records, output.files};
  database_.run("INSERT INTO results VALUES(?, ?, ?, ?, ?, ?)", job, range.first, range.end, node,
                Blob{seal(header)}, Blob{output.packed});
}

void StoreWriter::write_failure(const Failure& failure) {
  database_.run("REPLACE INTO failures VALUES(?, ?, ?, ?)", failure.job, failure.range.first,
                failure.range.end, Blob{seal(failure)});
}

void StoreWriter::clear_failures(const Batch::JobRange& cleared) {
  std::vector<Failure> overlapping;
  for (auto query =
           database_.query("DELETE FROM failures WHERE job = ? AND first < ? AND end > ? RETURNING sealed",
                           cleared.job, cleared.range.end, cleared.range.first);
       query.step();) {
    if (auto failure = unseal<Failure>(query.bytes(0))) overlapping.push_back(std::move(*failure));
  }
  for (const Failure& failure : overlapping) {
    for (const Range rest :
         {Range{failure.range.first, cleared.range.first}, Range{cleared.range.end, failure.range.end}}) {
      if (!rest.empty()) write_failure({failure.job, rest, failure.node, failure.cause});
    }
  }
}

void StoreWriter::write_checkpoint(const Batch::Checkpoint& checkpoint) {
  files_.replace_checkpoint(checkpoint);
  if (!checkpoint.upload) {
    return database_.run("DELETE FROM checkpoints WHERE job = ? AND first = ?", checkpoint.job,
                         checkpoint.first);
  }
  database_.run("REPLACE INTO checkpoints VALUES(?, ?, ?)", checkpoint.job, checkpoint.first,
                Blob{seal(Bookmark{checkpoint.job, checkpoint.first, checkpoint.file})});
}

}  // namespace troupe
