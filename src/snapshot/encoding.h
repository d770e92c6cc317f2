#pragma once

#include "snapshot/redactor.h"
#include "snapshot/rows.h"
#include "snapshot/snapshot.h"

// Snapshots to text and back, as docs/snapshot-format.md has it. What is written here is a lasting promise: a new
// fact gets a new key, and no key changes its meaning. Readers throw Malformed.
namespace cuwhy::snapshot {

std::string encode_summary(const Summary& summary);
Summary decode_summary(std::string_view text);
std::string encode(const Snapshot& snapshot, const Redactor& redactor);
Snapshot decode(std::string_view text);

std::string encode_description(const Description& description, const Redactor& redactor);
/// `symbols` is the size of the table.
Description decode_description(const Block& block, std::size_t symbols);

}  // namespace cuwhy::snapshot
