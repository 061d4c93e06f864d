troupe_layer(sim)
target_link_libraries(troupe_sim
  PUBLIC fmt::fmt
  PRIVATE pugixml::pugixml simdjson::simdjson tomlplusplus::tomlplusplus yaml-cpp ${CSV_LIBRARY}
          $<BUILD_INTERFACE:Boost::headers>)

# Packing neighbouring fields into vectors stalls the event loop, which reads them back at once, one by one.
target_compile_options(troupe_sim PUBLIC -fno-tree-slp-vectorize)

file(GLOB clouds CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/clouds/*.toml)
troupe_embed(troupe_sim built_in_clouds ${clouds})
