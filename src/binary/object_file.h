#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "binary/facts.h"
#include "binary/ranges.h"

namespace cuwhy {

/// Where an exported function or variable lies.
struct Located {
  Extent extent;
  std::uint64_t address = 0;
};

inline constexpr std::size_t lookups_at_once = 64;

/// What the readers of strings, code and fatbins need from an executable format. Members may throw Malformed.
class ObjectFile {
 public:
  virtual ~ObjectFile() = default;

  virtual const Header& header() const = 0;
  virtual std::vector<Import> imports() = 0;
  virtual bool defines(const Import& symbol) = 0;
  virtual void expect_lookups(std::span<const Import> /*symbols*/) {}
  virtual std::optional<Strings> exported_names() { return std::nullopt; }
  virtual Binding binding(const Import& symbol) = 0;
  virtual std::string forwarder(const Import& /*symbol*/) { return ""; }
  virtual VersionInfo version_info() { return {}; }
  virtual bool uses_own_static_tls() { return false; }
  virtual bool looks_up_own_functions() { return false; }
  virtual std::optional<Located> locate(const std::string& symbol) = 0;
  virtual std::optional<std::uint64_t> offset_of(std::uint64_t address) const = 0;

  virtual std::vector<Extent> constant_data() const = 0;
  virtual std::vector<Extent> code() const = 0;
  virtual std::vector<Extent> fatbins() const = 0;
};

/// Never null: a damaged or foreign file says so in its header.
std::unique_ptr<ObjectFile> read_elf(Ranges& ranges);
std::unique_ptr<ObjectFile> read_pe(Ranges& ranges);

}  // namespace cuwhy
