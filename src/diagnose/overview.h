#pragma once

#include "diagnose/diagnosis.h"

namespace cuwhy {

/// One line of the overview: a layer of the stack, and the worst finding about it.
struct OverviewRow {
  std::string title;
  std::string text;
  std::optional<Severity> worst;
  bool is_examined = true;  ///< If not, its having no finding says little.
  bool is_minor = false;    ///< A long overview can do without it.
  bool is_repeat = false;   ///< An earlier row says the same.
};

std::vector<OverviewRow> overview(const Diagnosis& diagnosis);
/// What a careful reader may wonder about, though nothing is wrong.
Strings explanations(const Diagnosis& diagnosis);
/// The GPUs and the driver.
std::string hardware_text(const Machine& machine);

}  // namespace cuwhy
