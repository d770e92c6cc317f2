#pragma once

#include <optional>
#include <string>

#include "logs/signatures.h"

namespace cuwhy {

/// Fills in each {field} and {field|filter}. Nothing if a field is absent or a filter has nothing to say of it.
std::optional<std::string> fill(std::string_view sentence, const Fields& fields);
/// The CUDA that a log means by 11.8, 11080, the 118 of a wheel's "+cu118", or a toolkit library's name.
Version cuda_named(const std::string& text);

}  // namespace cuwhy
