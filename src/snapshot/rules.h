#pragma once

#include "base/value.h"
#include "source/source.h"

// What a snapshot may hold: data/snapshot.toml, with what the packages' descriptions add to it.
namespace cuwhy::snapshot {

/// A list under [variables].
const Strings& variable_list(std::string_view name);
Strings public_folders();
/// The rule for a file's text; null if nothing of it may be kept.
const Value* text_rule(const ProcessContext& context, const std::string& path);
const Value* output_rule(const ProcessContext& context, const std::string& program);
/// The rule that cut an excerpt of that edition, from data/snapshot_editions.toml; null if there was none.
const Value* past_text_rule(const ProcessContext& context, const std::string& path, std::uint64_t edition);
std::uint64_t edition_of(const Value& rule);

}  // namespace cuwhy::snapshot
