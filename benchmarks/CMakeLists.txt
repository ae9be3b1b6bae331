find_package(benchmark QUIET)
faceml_needs(benchmarks benchmark::benchmark_main faceml::image_io)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(micro_benchmarks ${sources})
target_link_libraries(micro_benchmarks PRIVATE benchmark::benchmark_main faceml::compiled faceml::image_io)
faceml_warn(micro_benchmarks)

# Our side of peers/NAME_rows.py is peers/NAME_rows.cpp.
add_custom_target(peer_rows)
file(GLOB sources CONFIGURE_DEPENDS peers/*_rows.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE faceml::compiled faceml::image_io)
  faceml_warn(${name})
  add_dependencies(peer_rows ${name})
endforeach()

if(TARGET faceml::ann AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(scale_benchmarks scale/growth.cpp scale/million.cpp)
  target_link_libraries(scale_benchmarks PRIVATE benchmark::benchmark_main faceml::compiled faceml::io faceml::ann)
  faceml_warn(scale_benchmarks)
endif()
