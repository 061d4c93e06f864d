troupe_layer(analysis)
target_link_libraries(troupe_analysis PUBLIC troupe_campaign PRIVATE Boost::headers simdjson::simdjson)

find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB page_files CONFIGURE_DEPENDS report/web/*)
troupe_embed(troupe_analysis page_files ${CHART_JS} ${page_files})
