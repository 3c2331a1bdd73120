cmake_minimum_required(VERSION 3.25)
project(program LANGUAGES CXX)

find_package(walnut 0.1 REQUIRED)
add_executable(program main.cc)
target_link_libraries(program PRIVATE walnut::walnut)
