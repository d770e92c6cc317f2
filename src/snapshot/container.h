#pragma once

#include <string>

// A snapshot file is two gzip members, a head and a body, so that zcat shows it and the head can be read alone.
namespace cuwhy::snapshot {

inline constexpr int format_version = 1;

std::string pack(std::string_view head, std::string_view body);
/// These take a file of the host. They throw Error for one that is foreign, newer, cut, damaged or past a limit.
std::string read_head(const std::string& file);
std::string read_body(const std::string& file);

}  // namespace cuwhy::snapshot
