troupe_layer(actors)
target_link_libraries(troupe_actors PUBLIC troupe_analysis PRIVATE ${CAF_CORE_LIBRARY} PkgConfig::zmq)
