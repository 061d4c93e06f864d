# Troupe's libraries are static, so a program that links them links what they use.
include(CMakeFindDependencyMacro)
foreach(dependency fmt pugixml simdjson tomlplusplus yaml-cpp)
  find_dependency(${dependency})
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/TroupeTargets.cmake)
