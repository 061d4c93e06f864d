#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// The most that Troupe parses as one file: a workflow, a catalogue, a table or a campaign.
inline constexpr std::uint64_t max_parsed_file_bytes = std::uint64_t{2} << 30;

/// A whole file or pipe. Throws InputError, with the system's reason, if it is unreadable or too large.
std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes = max_parsed_file_bytes);

/// Replaces a file whole or not at all, and leaves it no more open to others than it was. A device or pipe,
/// such as /dev/stdout, is written in place.
void write_file(const std::filesystem::path& path, std::string_view bytes, unsigned mode = 0666);

/// The same for content that `produce` hands over in pieces.
using ByteSink = std::function<void(std::string_view)>;
void write_file(const std::filesystem::path& path, const std::function<void(const ByteSink&)>& produce,
                unsigned mode = 0666);

/// Throws "PATH: ACTION: " and the words for `errno`, about a path that the user chose. It is an InputError
/// if the path is at fault, and an Error if the system is, as with a full disk.
[[noreturn]] void throw_file_error(const std::filesystem::path& path, const std::string& action);

/// Makes a folder that the user chose, with its parents. Throws as above unless it can then be written.
void make_folder(const std::filesystem::path& path);

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.number_) { other.number_ = -1; }
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Writes all of `bytes`. Returns false, with `errno` set, if it cannot.
[[nodiscard]] bool write_all(int descriptor, std::string_view bytes);

/// `size` bytes from `offset`, or fewer at the end of the file. Empty, with `errno` set, on failure.
std::optional<std::string> read_at(int descriptor, std::uint64_t offset, std::size_t size);

}  // namespace troupe
