#include "snapshot/snapshot.h"

namespace cuwhy::snapshot {

std::string folded(const ProcessContext& context, const std::string& name) {
  return context.windows ? lower(name) : name;
}

const Listing* listing_for(const ProcessContext& context, const Entry& folder, const std::string& wanted) {
  if (const auto same = folder.listings.find(wanted); same != folder.listings.end()) return &same->second;
  const std::string key = folded(context, wanted);
  for (const auto& [pattern, listing] : folder.listings) {
    const bool too_narrow = contains(pattern, "?") && contains(key, "*");
    if (pattern.empty() ? is_named_like_a_library(key) : !too_narrow && glob_match(folded(context, pattern), key))
      return &listing;
  }
  if (key.find_first_of("*?") != std::string::npos) return nullptr;
  for (const auto& [pattern, listing] : folder.listings) {
    if (find_where(listing.value, [&](const FolderEntry& each) { return folded(context, each.name) == key; }))
      return &listing;
  }
  return nullptr;
}

std::uint64_t variable_mark(std::string_view name) {
  std::uint32_t hash = 2'166'136'261U;  // FNV-1a
  for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16'777'619U;
  return hash;
}

bool is_named_like_a_library(std::string_view name) {
  if (name.ends_with(".so") || contains(name, ".so.") || (name.starts_with("lib") && contains(name, ".so")))
    return true;
  const std::string ending = lower(name.substr(name.size() - std::min<std::size_t>(name.size(), 4)));
  return ending == ".dll" || ending == ".pyd";
}

}  // namespace cuwhy::snapshot
