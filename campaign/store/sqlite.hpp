#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "campaign/work/digest.hpp"

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

namespace troupe {

/// Binds as a blob, where a plain string binds as text.
struct Blob {
  std::string_view bytes;
};

/// One SQLiteCpp connection, for one thread. It prepares each statement once, and throws failures as Error,
/// with the file and the cause.
class Database {
 public:
  enum class Mode { read, write, memory };

  /// A statement that is being run. Column values last until the next `step`.
  class Query {
   public:
    Query(Database& database, SQLite::Statement& statement);

    bool step();
    std::uint64_t number(int column) const;
    std::string_view bytes(int column) const;
    Digest digest(int column) const;

    void bind(int index, std::uint64_t number);
    void bind(int index, std::string_view text);
    /// The bytes must outlive the query.
    void bind(int index, Blob blob);
    void bind(int index, const Digest& digest);

   private:
    Database& database_;
    std::unique_ptr<SQLite::Statement, void (*)(SQLite::Statement*)> statement_;  ///< Is reset, not deleted.
  };

  Database(std::filesystem::path path, Mode mode);
  ~Database();

  /// `sql` must be a literal: its address names the prepared statement.
  template <class... Arguments>
  Query query(const char* sql, const Arguments&... arguments) {
    Query query{*this, prepare(sql)};
    [[maybe_unused]] int index = 0;
    (query.bind(++index, arguments), ...);
    return query;
  }

  template <class... Arguments>
  void run(const char* sql, const Arguments&... arguments) {
    query(sql, arguments...).step();
  }

  void run_script(const std::string& sql);
  /// For steps whose failure does no harm. Does not wait for other connections.
  void try_script(const char* sql) noexcept;
  /// Up to `size` bytes of one value, without loading the rest of it.
  std::string read_blob(const std::string& table, const char* column, std::uint64_t row, std::uint64_t offset,
                        std::size_t size);

  const std::filesystem::path& path() const { return path_; }

 private:
  SQLite::Statement& prepare(const char* sql);
  template <class Call>
  decltype(auto) reporting(Call call) const;

  std::filesystem::path path_;
  std::unique_ptr<SQLite::Database> connection_;
  std::unordered_map<const char*, std::unique_ptr<SQLite::Statement>> statements_;
};

}  // namespace troupe
