#pragma once

#include "loader/process.h"

// cuda-pathfinder, through which NVIDIA's Python packages find their libraries. Its order is: what is loaded already,
// NVIDIA's wheels, the conda environment, the system's own search, CUDA_HOME and CUDA_PATH. So here the wheels beat
// LD_LIBRARY_PATH.
namespace cuwhy {

/// `falls_back` names a caller that settles for the library of another CUDA major; empty if it does not.
void open_as_pathfinder(Process& process, const std::string& name, const Version& cuda, const OpenOptions& how,
                        const std::string& falls_back);
/// It then shows Windows the folder, for what that DLL opens in turn.
void open_dll_as_pathfinder(Process& process, const std::string& name, OpenOptions how);

}  // namespace cuwhy
