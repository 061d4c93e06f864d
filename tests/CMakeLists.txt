find_package(Catch2 2.13 REQUIRED)

# Tests spend their time in the optimised libraries, so their own code builds unoptimised, which is quicker.
add_compile_options(-O0)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC Catch2::Catch2 troupe_sim)
target_compile_definitions(test_support PUBLIC CATCH_CONFIG_FAST_COMPILE)

# One program a layer: build/sim_tests, build/policies_tests and so on.
foreach(layer sim policies campaign analysis actors)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE test_support troupe_${layer})
  endif()
endforeach()

# tools/fuzz builds these. The target only gives clang-tidy their flags.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_targets PRIVATE test_support troupe_actors)
