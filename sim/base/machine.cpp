#include "sim/base/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's control group and all above it. Version 2 has one tree, and version 1 a
/// tree for each controller.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> folders;
  std::ifstream list{"/proc/self/cgroup"};
  for (std::string id, controllers, group;
       std::getline(list, id, ':') && std::getline(list, controllers, ':') && std::getline(list, group);) {
    fs::path folder = fs::path{"/sys/fs/cgroup"} / controllers;
    for (const fs::path& part : fs::path{group}) folders.push_back(part == "/" ? folder : folder /= part);
  }
  return folders;
}

}  // namespace

std::uint32_t usable_cores() {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : get_nprocs();
  for (const fs::path& group : control_groups()) {
    double quota = 0;
    double period = 0;
    const bool limited = std::ifstream{group / "cpu.max"} >> quota >> period ||
                         (std::ifstream{group / "cpu.cfs_quota_us"} >> quota &&
                          std::ifstream{group / "cpu.cfs_period_us"} >> period);
    if (limited && quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return static_cast<std::uint32_t>(cores);
}

std::uint64_t usable_memory_bytes() {
  struct sysinfo machine{};
  sysinfo(&machine);
  std::uint64_t bytes = std::uint64_t{machine.totalram} * machine.mem_unit;
  for (const fs::path& group : control_groups()) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::uint64_t limit = 0; std::ifstream{group / name} >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

void allow_many_descriptors() {
  constexpr rlim_t plenty = 65'536;  // Programs inherit it, and some close every number up to their limit.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp(plenty, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::uint32_t load_percent() {
  static const int cores = get_nprocs();
  struct sysinfo machine{};
  sysinfo(&machine);
  return static_cast<std::uint32_t>((machine.loads[0] * 100 >> SI_LOAD_SHIFT) / cores);
}

}  // namespace troupe
