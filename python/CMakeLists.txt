find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
troupe_check_layer(_native python)
target_link_libraries(_native PRIVATE troupe_analysis)
target_compile_options(nanobind-static PRIVATE -w)
# Exports only the module's entry, so that calls are direct and no other module's symbols take the place of ours.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

# With PYTHONPATH at build/package, the package works without being installed.
set(package ${PROJECT_BINARY_DIR}/package/troupe)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/troupe ${package}/bin/troupe SYMBOLIC)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/troupe troupe/[a-z]* troupe/*.py)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/troupe/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

nanobind_add_stub(troupe_module MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package} DEPENDS _native)
add_custom_target(troupe_python DEPENDS troupe_module troupe)

if(SKBUILD)
  install(TARGETS _native DESTINATION troupe COMPONENT python)
  install(FILES ${package}/_native.pyi DESTINATION troupe COMPONENT python)
  # One copy is the command. The other is the package's, since installers do not say where they put commands.
  install(TARGETS troupe DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(TARGETS troupe DESTINATION troupe/bin COMPONENT python)
endif()
