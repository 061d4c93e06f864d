# The files that may include CAF.
set(troupe_shells "(_actor\\.[ch]pp|/actor_system\\.cpp|/caf\\.hpp)$")

# Makes the calling folder the library troupe_<name>, from every source below it.
function(troupe_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(troupe_${name} STATIC ${sources})
  troupe_check_layer(troupe_${name} ${name})
endfunction()

# Holds `target`, built from the calling folder, to the rules of a layer. A layer's headers are reached
# through a folder that holds only a link to that layer, so an include against the arrows fails.
function(troupe_check_layer target name)
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${view}>)

  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.[ch]pp)
  list(JOIN files "\n" lines)
  file(CONFIGURE OUTPUT files.txt CONTENT "${lines}\n")
  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/)
  add_custom_command(OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLIST=files.txt -DSHELLS=${troupe_shells}
            -P ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake
    COMMENT "Checking the includes of ${name}" VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/includes.checked)
endfunction()
