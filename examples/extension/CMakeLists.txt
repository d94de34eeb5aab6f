cmake_minimum_required(VERSION 4.4)
project(extension LANGUAGES CXX)
find_package(sotto 0.2 REQUIRED)

add_executable(private_vote private_vote.cpp)
target_link_libraries(private_vote PRIVATE sotto::sotto)

add_executable(student_t student_t.cpp)
target_link_libraries(student_t PRIVATE sotto::sotto)
