# A wheel holds other projects' code, bundled or compiled in, so it carries their licences. The texts come from the
# packages that it was built with.

function(walnut_install_license folder)
  install(FILES ${ARGN} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${folder} COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

get_property(packages GLOBAL PROPERTY WALNUT_DEBIAN_PACKAGES)
list(REMOVE_ITEM packages libc6-dev python3-dev zlib1g-dev)  # These stay the system's.
foreach(package IN LISTS packages)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  if(NOT EXISTS ${notice})
    message(WARNING "The licence of ${package} is not at ${notice}. Add it to this wheel before you pass that on.")
    continue()
  endif()
  # Each folder is named libNAME-dev after the bundled library, a pattern that only this package departs from.
  string(REPLACE prometheus-cpp-dev libprometheus-dev folder ${package})
  walnut_install_license(${folder} ${notice})

  # For a common licence, Debian's notices only point to its text.
  file(READ ${notice} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" cited "${text}")
  foreach(license IN LISTS cited)
    file(REAL_PATH ${license} license)
    walnut_install_license(common-licenses ${license} OPTIONAL)
  endforeach()
endforeach()

file(GLOB nanobind_license ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
walnut_install_license(nanobind ${nanobind_license})

# nanobind compiles in a hash map whose licence stands only at the head of its sources.
set(robin_map ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h)
if(EXISTS ${robin_map})
  file(READ ${robin_map} text)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} text)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin_map/LICENSE "${text}*/\n")
  walnut_install_license(robin_map ${CMAKE_CURRENT_BINARY_DIR}/robin_map/LICENSE)
endif()
