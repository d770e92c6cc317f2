#include "source/archive/archive_limits.h"

#include "base/format.h"
#include "base/limits.h"

namespace cuwhy {

void Tally::add_member(std::uint64_t size) {
  check_entry_count(label_, ++members_);
  if (size > limits::unpacked_file)
    throw Error(
        format("a member of {} unpacks to more than {} GiB, the limit", label_, limits::unpacked_file / limits::gib));
  unpacked_ += size;
  check_unpacked_total(label_, unpacked_);
}

void Tally::add_name(std::string_view name) {
  check_entry_count(label_, ++names_);
  check_name_length(label_, name);
  name_bytes_ += name.size();
  if (name_bytes_ > limits::archive_names)
    throw Error(
        format("the names in {} take more than {} MiB, the limit", label_, limits::archive_names / limits::mib));
}

void check_entry_count(const std::string& label, std::uint64_t count) {
  if (count > limits::archive_entries)
    throw Error(format("{} has more than {} entries, the limit", label, limits::archive_entries));
}

void check_name_length(const std::string& label, std::string_view name) {
  if (name.size() > limits::member_name)
    throw Error(format("{} has a member whose name is longer than {} bytes, the limit", label, limits::member_name));
}

void check_unpacked_total(const std::string& label, std::uint64_t size) {
  if (size > limits::unpacked_archive)
    throw Error(format("{} unpacks to more than {} GiB, the limit", label, limits::unpacked_archive / limits::gib));
}

Error damaged(const std::string& label, std::string_view reason) {
  return Error{
      format("{} is cut off or damaged{}; download it again", label, reason.empty() ? "" : format(" ({})", reason))};
}

}  // namespace cuwhy
