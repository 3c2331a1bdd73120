walnut_layer(core TBB::tbb)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS WALNUT_VERSION="${PROJECT_VERSION}")
if(WALNUT_SANITIZE MATCHES thread)
  # ThreadSanitizer cannot see oneTBB's synchronisation, and would report it.
  set_source_files_properties(parallel.cc PROPERTIES COMPILE_DEFINITIONS WALNUT_SERIAL)
endif()
