# Compiles each folder's sources as one file. Most of a file's time goes to its headers, so this makes a first
# build, and clang-tidy, several times quicker. Private names must therefore differ within a folder.
option(TROUPE_UNITY "Compile each folder as one file; turn off for quicker rebuilds of one file" ON)

function(troupe_unify directory)
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    # Each of these defines what a whole program has once.
    list(FILTER sources EXCLUDE REGEX "/main.cpp$|/tests/fuzz/")
    list(FILTER sources INCLUDE REGEX "^/.*\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} is_generated)
      if(is_generated OR target MATCHES "^nanobind")
        continue()
      endif()
      get_filename_component(folder ${source} DIRECTORY)
      get_filename_component(group ${folder} NAME)
      # CAF's headers are slow, so all that include them go together.
      if(source MATCHES "${troupe_shells}")
        set(group shells)
      endif()
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                          UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  endforeach()
  get_property(children DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    troupe_unify(${child})
  endforeach()
endfunction()

if(TROUPE_UNITY)
  cmake_language(DEFER CALL troupe_unify ${PROJECT_SOURCE_DIR})
endif()
