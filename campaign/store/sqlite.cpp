#include "campaign/store/sqlite.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "sim/base/error.hpp"
#include "sim/base/files.hpp"

namespace troupe {
namespace {

constexpr int busy_timeout_ms = 120'000;

/// A write-ahead log is read through the index in the -shm file, which cannot be made in a read-only folder.
bool lacks_log_index(const std::string& path) {
  return access((path + "-wal").c_str(), F_OK) == 0 && access((path + "-shm").c_str(), F_OK) != 0 &&
         access(std::filesystem::path{path}.parent_path().c_str(), W_OK) != 0;
}

bool is_on_full_disk(const std::filesystem::path& path) {
  struct statvfs disk{};
  return statvfs(path.c_str(), &disk) == 0 &&
         (disk.f_bavail == 0 || (disk.f_files > 0 && disk.f_favail == 0));
}

}  // namespace

Database::Database(std::filesystem::path path, Mode mode)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  const std::string full_path = std::filesystem::absolute(path_);
  // SQLite would make it 0644 whatever the umask allows. Its journals take the mode of this file.
  if (mode == Mode::write && !std::filesystem::exists(path_) &&
      !Descriptor{open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)})
    throw_file_error(path_, "cannot make the store");
  // With exclusive locking the index is kept in memory. A read-only file takes no such lock, and needs none:
  // a writer would have made the index.
  const bool is_unindexed = mode == Mode::read && lacks_log_index(full_path);
  // A reader asks to write too, since it may have to roll back what a crash left. SQLite settles for reading
  // a file that it cannot write.
  const int flags = SQLITE_OPEN_NOMUTEX | (is_unindexed ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(full_path.c_str(), &opened, flags, is_unindexed ? "unix-none" : nullptr);
  connection_.reset(opened);
  check(status);
  sqlite3_busy_timeout(opened, busy_timeout_ms);
  if (is_unindexed) run_script("PRAGMA locking_mode = EXCLUSIVE");
  try_script("PRAGMA cache_size = -8192");
  // Deleting a rollback journal is what commits, and only EXTRA syncs that. With a log it is the same as
  // FULL.
  if (mode == Mode::write) run_script("PRAGMA synchronous = EXTRA");
  if (mode == Mode::read) sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const Place place = Place::in(path_.native());
  std::string cause = sqlite3_errmsg(connection_.get());
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR) {
    throw Error(place, "the store is damaged: " + cause);
  }
  // SQLite tries to read a journal that it could not make, and reports only that second failure.
  if (status == SQLITE_CANTOPEN && is_on_full_disk(path_)) throw Error(place, "the disk is full");
  if (const int system_error = sqlite3_system_errno(connection_.get());
      system_error && status != SQLITE_FULL) {
    cause += fmt::format(" ({})", std::generic_category().message(system_error));
  }
  throw Error(place, cause);
}

sqlite3_stmt* Database::prepare(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (!statement) check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  return statement;
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::try_script(const char* sql) noexcept {
  sqlite3_busy_timeout(connection_.get(), 0);
  sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr);
  sqlite3_busy_timeout(connection_.get(), busy_timeout_ms);
}

Database::Query::Query(Query&& other) noexcept
    : database_(other.database_), statement_(std::exchange(other.statement_, nullptr)) {}

Database::Query::~Query() { sqlite3_reset(statement_); }

bool Database::Query::step() {
  const int status = sqlite3_step(statement_);
  database_.check(status);
  return status == SQLITE_ROW;
}

std::uint64_t Database::Query::number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Query::bytes(int column) const {
  const void* data = sqlite3_column_blob(statement_, column);
  return {static_cast<const char*>(data), static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Digest Database::Query::digest(int column) const {
  Digest digest;
  const std::string_view stored = bytes(column);
  if (stored.size() == sizeof digest) std::memcpy(&digest, stored.data(), sizeof digest);
  return digest;
}

void Database::Query::bind(int index, std::uint64_t number) {
  database_.check(sqlite3_bind_int64(statement_, index, static_cast<sqlite3_int64>(number)));
}

void Database::Query::bind(int index, std::string_view text) {
  database_.check(
      sqlite3_bind_text64(statement_, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Database::Query::bind(int index, Blob blob) {
  database_.check(
      sqlite3_bind_blob64(statement_, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC));
}

void Database::Query::bind(int index, const Digest& digest) {
  database_.check(sqlite3_bind_blob(statement_, index, &digest, sizeof digest, SQLITE_TRANSIENT));
}

}  // namespace troupe
