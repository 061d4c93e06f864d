#include "campaign/store/replaced.hpp"

#include <fmt/core.h>

#include <vector>

#include "campaign/store/output_files.hpp"
#include "campaign/store/reader.hpp"
#include "campaign/store/sealed.hpp"
#include "campaign/store/status.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// The rows of `old` that belong to the jobs in the table `chosen`, or to no job.
std::string script_to_copy_rows(Database& copy) {
  std::string script;
  for (auto query = copy.query("SELECT sql, name, type = 'table' AND name != 'moves', "
                               "EXISTS (SELECT 1 FROM pragma_table_info(s.name, 'old') WHERE name = 'job') "
                               "FROM old.sqlite_schema AS s WHERE sql IS NOT NULL ORDER BY rowid");
       query.step();) {
    script += fmt::format("{};", query.bytes(0));
    if (query.number(2) == 0) continue;
    const std::string_view table = query.bytes(1);
    const char* filter = table == "jobs" ? "id IN chosen" : query.number(3) != 0 ? "job IN chosen" : "true";
    script += fmt::format("INSERT INTO main.{0} SELECT * FROM old.{0} WHERE {1};", table, filter);
  }
  return script + "UPDATE main.job_count SET listed = (SELECT count(*) FROM main.jobs WHERE listed);";
}

/// The old status, with the counts of these experiments alone.
Status status_of(StoreReader& old, const std::set<std::string>& experiments) {
  const Status whole = stored_status(old);
  const CampaignPlan plan = old.plan();
  Status status{.name = whole.name, .state = whole.state, .elapsed = whole.elapsed};
  for (const StoredJob& job : old.jobs()) {
    if (job.role != Role::result || !experiments.contains(plan.experiments[job.experiment].name)) continue;
    status.samples_total += job.samples;
    status.samples_done += old.count_stored(job.id, {0, job.samples});
    for (const Failure& failure : old.failures(job)) status.samples_failed += failure.range.count();
  }
  status.steps_done = status.samples_done + status.samples_failed;
  status.steps_total = status.samples_total;
  return status;
}

}  // namespace

const fs::path& ReplacedFolder::root() {
  if (is_used()) return root_;
  const fs::path parent = run_.root() / "replaced";
  fs::create_directory(parent);
  int number = 1;
  while (!fs::create_directory(parent / std::to_string(number))) ++number;
  return root_ = parent / std::to_string(number);
}

std::optional<fs::path> ReplacedFolder::take(const fs::path& path) {
  const fs::path source = run_.root() / path;
  if (!fs::exists(fs::symlink_status(source))) return std::nullopt;
  if (fs::exists(fs::symlink_status(root() / path))) root_.clear();
  fs::path target = root() / path;
  fs::create_directories(target.parent_path());
  std::error_code error;
  fs::rename(source, target, error);
  if (error) {
    throw Error(Place::in(source.native()),
                fmt::format("cannot move it to {}: {}; move it out of the way, and try again",
                            target.native(), error.message()));
  }
  return target;
}

void ReplacedFolder::copy_store(const std::set<std::string>& experiments) {
  const RunFolder aside{root()};
  Database copy{aside.database(), Database::Mode::write};
  fs::permissions(aside.database(), fs::status(run_.database()).permissions());
  const std::string old_path = fs::absolute(run_.database());
  copy.run("ATTACH ? AS old", old_path);
  copy.run_script("BEGIN; CREATE TEMP TABLE chosen(id)");
  for (const std::string& name : experiments)
    copy.run("INSERT INTO chosen SELECT id FROM old.jobs WHERE experiment = ?", name);
  copy.run_script(script_to_copy_rows(copy));
  copy.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", store_application_id,
                              store_format_version));
  try {
    StoreReader old{run_};
    const std::string status = seal(to_json(to_value(status_of(old, experiments))));
    copy.run("REPLACE INTO main.notes VALUES('status', ?)", Blob{status});
  } catch (const Error&) {
    copy.run("DELETE FROM main.notes WHERE key = 'status'");  // Damage must not stand in the way of a redo.
  }
  copy.run("COMMIT");
  std::error_code no_links;  // Only `troupe replay` needs the inputs.
  if (fs::exists(run_.inputs())) fs::create_directory_symlink("../../inputs", aside.inputs(), no_links);
}

void ReplacedFolder::take_experiments(const std::set<std::string>& experiments) {
  Database old{run_.database(), Database::Mode::read};
  bool has_rows = false;
  std::vector<std::string> paths;
  for (const std::string& name : experiments) {
    has_rows |= old.query("SELECT 1 FROM jobs JOIN results ON job = id WHERE experiment = ?", name).step();
    // Two experiments' names may give one folder, so another's cells stay.
    const fs::path folder = fs::path{"outputs"} / experiment_folder_name(name);
    std::error_code no_folder;
    for (const auto& entry : fs::directory_iterator(run_.root() / folder, no_folder)) {
      std::string path = folder / entry.path().filename();
      if (!old.query("SELECT 1 FROM files JOIN jobs ON job = id WHERE path > ?1 || '/' AND path < ?1 || '0' "
                     "AND experiment != ?2",
                     path, name)
               .step())
        paths.push_back(std::move(path));
    }
    for (auto query = old.query("SELECT path FROM files JOIN jobs ON job = id WHERE experiment = ?", name);
         query.step();) {
      if (is_store_path(query.bytes(0))) paths.emplace_back(query.bytes(0));
    }
  }
  if (!has_rows && paths.empty()) return;
  copy_store(experiments);
  for (const std::string& path : paths) take(path);
  // The originals are deleted next.
  for (const fs::path& folder : {root(), root().parent_path(), run_.root()}) sync_path(folder);
}

}  // namespace troupe
