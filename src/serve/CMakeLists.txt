# The page is compiled in, as a raw string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html page)
file(CONFIGURE OUTPUT page.html.inc CONTENT "R\"page(@page@)page\"" @ONLY)

walnut_layer(serve simdjson::simdjson)
target_include_directories(walnut_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
