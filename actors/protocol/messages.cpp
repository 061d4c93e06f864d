#include "actors/protocol/messages.hpp"

namespace troupe {

std::vector<FileRef> Result::files() const {
  std::vector<FileRef> all;
  if (output) {
    for (const OutputFile& written : output->files) all.push_back(written.file);
  }
  if (failed) all.insert(all.end(), failed->files.begin(), failed->files.end());
  if (checkpoint) all.push_back(checkpoint->file);
  return all;
}

std::size_t size_bytes(const Message& message) {
  std::size_t size = sizeof(Message);
  if (const auto* piece = std::get_if<Piece>(&message)) size += piece->bytes.size();
  if (const auto* result = std::get_if<Result>(&message)) {
    size += (result->output ? result->output->size_bytes() : 0) + (result->state ? result->state->size() : 0);
  }
  if (const auto* order = std::get_if<Assign>(&message)) {
    for (const std::string& part : order->experience) size += part.size();
  }
  return size;
}

}  // namespace troupe
