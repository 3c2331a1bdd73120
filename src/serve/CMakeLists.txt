# The page is compiled in, as a raw string. Each of its parts replaces the comment that names it.
set(page_parts measure/dashboard.html measure/plots.js measure/dashboard.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html ${page_parts})
file(READ page.html page)
foreach(part ${page_parts})
  file(READ ${part} text)
  string(REPLACE "<!-- ${part} -->" "${text}" page "${page}")
endforeach()
file(CONFIGURE OUTPUT page.html.inc CONTENT "R\"page(@page@)page\"" @ONLY)

walnut_layer(serve simdjson::simdjson prometheus-cpp::core)
target_include_directories(walnut_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Beast is slow to compile, so an edit to another source should not compile it again.
set_source_files_properties(http.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
