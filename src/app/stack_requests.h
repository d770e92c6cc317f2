#pragma once

#include "app/input.h"
#include "app/policy.h"
#include "report/report.h"
#include "stacks/verdict.h"

// The questions about what is not installed yet.
namespace cuwhy {

struct FileRequest {
  InputRequest input;  ///< Its target is the file.
  FileOptions options{};
  Policy policy{};
};

struct PickRequest {
  InputRequest input;
  Strings packages;
  Version python{};
  bool keeps_to_pypi = false;
};

Report answer(const FileRequest& request, const Style& style);
Report answer(const PickRequest& given, const Style& style);

}  // namespace cuwhy
