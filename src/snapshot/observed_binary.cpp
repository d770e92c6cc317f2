#include "snapshot/observed_binary.h"

#include <unordered_map>

namespace cuwhy::snapshot {
namespace {

Import import_of(const Symbol& symbol) {
  Import wanted = Import::of(symbol.name);
  wanted.version = symbol.version;
  return wanted;
}

Symbol symbol_of(const Import& wanted) { return {std::string(wanted.name), std::string(wanted.version)}; }

/// A DLL may pass an export on under another name, which the loader then looks for.
void add_forwarded(const Binary& binary, std::set<Symbol>& symbols) {
  std::vector<Symbol> more;
  const auto follow = [&](const std::string& name) {
    const std::string target = binary.forwarder(Import::of(name));
    if (!target.empty()) more.push_back({target.substr(target.rfind('.') + 1), ""});
  };
  if (const auto names = binary.exported_names()) {
    for (const std::string& name : *names) follow(name);
  } else {
    for (const Symbol& symbol : symbols) follow(symbol.name);
  }
  symbols.insert(more.begin(), more.end());
}

/// The symbols that some recorded file imports.
class Table {
 public:
  explicit Table(const std::vector<Symbol>& sorted) : symbols_(&sorted) {
    for (SymbolId id = 0; id < sorted.size(); ++id) {
      first_named_.emplace(sorted[id].name, id);
      if (sorted[id].name.starts_with('#')) ordinals_.push_back(id);
    }
  }

  Linkage linkage_of(const Binary& binary) const {
    Linkage linkage;
    for (const Import& symbol : binary.imports()) {
      SymbolId id = first_named_.at(symbol.name);
      while ((*symbols_)[id].version != symbol.version) ++id;
      linkage.imports.push_back({id, std::string(symbol.file), symbol.weak, binary.binding(symbol)});
    }
    linkage.uses_own_static_tls = binary.uses_own_static_tls();
    linkage.looks_up_own_functions = binary.looks_up_own_functions();
    if (!binary.knows_exports()) return linkage;
    for (const SymbolId id : candidates(binary)) {
      const Import symbol = import_of((*symbols_)[id]);
      if (!binary.defines(symbol)) continue;
      linkage.defined.push_back(id);
      if (std::string target = binary.forwarder(symbol); !target.empty()) linkage.forwarders[id] = std::move(target);
    }
    return linkage;
  }

 private:
  /// Asking each of hundreds of files for each of 100,000 symbols would take too long.
  std::set<SymbolId> candidates(const Binary& binary) const {
    std::set<SymbolId> ids(ordinals_.begin(), ordinals_.end());
    const std::optional<Strings> names = binary.exported_names();
    if (!names) {
      for (SymbolId id = 0; id < symbols_->size(); ++id) ids.insert(ids.end(), id);
      return ids;
    }
    for (const std::string& name : *names) {
      const auto first = first_named_.find(name);
      if (first == first_named_.end()) continue;
      for (SymbolId id = first->second; id < symbols_->size() && (*symbols_)[id].name == name; ++id) ids.insert(id);
    }
    return ids;
  }

  const std::vector<Symbol>* symbols_;
  std::unordered_map<std::string_view, SymbolId> first_named_;
  std::vector<SymbolId> ordinals_;
};

}  // namespace

ObservedBinary::ObservedBinary(BinaryPtr real) : Binary(real->header(), {}, {}), real_(std::move(real)) {}

void ObservedBinary::note(const Import& symbol) const {
  is_linked_ = true;
  if (symbol.index == 0) asked_.insert(symbol_of(symbol));
}

const std::vector<Import>& ObservedBinary::imports() const {
  is_linked_ = true;
  return real_->imports();
}

bool ObservedBinary::defines(const Import& symbol) const {
  note(symbol);
  return real_->defines(symbol);
}

Binding ObservedBinary::binding(const Import& symbol) const {
  is_linked_ = true;
  return real_->binding(symbol);
}

std::string ObservedBinary::forwarder(const Import& symbol) const {
  note(symbol);
  return real_->forwarder(symbol);
}

bool ObservedBinary::uses_own_static_tls() const {
  is_linked_ = true;
  return real_->uses_own_static_tls();
}

bool ObservedBinary::looks_up_own_functions() const {
  is_linked_ = true;
  return real_->looks_up_own_functions();
}

void describe_all(const std::vector<std::shared_ptr<const ObservedBinary>>& binaries, Snapshot& snapshot) {
  std::set<Symbol> symbols;
  for (const auto& binary : binaries) {
    if (!binary->is_linked_) continue;
    symbols.insert(binary->asked_.begin(), binary->asked_.end());
    for (const Import& symbol : binary->real_->imports()) {
      // Checks also ask for a missing symbol without its version.
      if (symbols.insert(symbol_of(symbol)).second) symbols.insert({std::string(symbol.name), ""});
    }
  }
  for (const auto& binary : binaries) {
    if (binary->is_linked_ && binary->header().format == Format::pe) add_forwarded(*binary->real_, symbols);
  }
  snapshot.symbols.assign(symbols.begin(), symbols.end());
  const Table table(snapshot.symbols);
  for (const auto& binary : binaries) {
    Description& description = snapshot.descriptions.emplace_back(binary->seen_);
    description.header = binary->header();
    description.knows_exports = binary->knows_exports();
    if (binary->is_linked_) description.linkage = table.linkage_of(*binary->real_);
  }
}

}  // namespace cuwhy::snapshot
