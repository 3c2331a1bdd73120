# Built by `make parity`.
add_executable(sequence_batch EXCLUDE_FROM_ALL sequence_batch.cc)
target_include_directories(sequence_batch PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sequence_batch PRIVATE walnut walnut_internal)
