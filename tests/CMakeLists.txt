find_package(doctest QUIET)
faceml_needs(tests doctest::doctest faceml::image_io)

add_library(faceml_test_main STATIC support/main.cpp support/conformance.cpp)
target_include_directories(faceml_test_main PUBLIC .)
target_link_libraries(faceml_test_main PUBLIC doctest::doctest faceml::io)
target_compile_definitions(faceml_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  FACEML_TEST_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
# The numeric work is in faceml::compiled, so the tests' own code can be quick to compile.
target_compile_options(faceml_test_main PUBLIC $<$<CONFIG:Release>:-O1>)
faceml_warn(faceml_test_main)

# One program per file: io/npy_test.cpp is the target io_npy_test.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
add_custom_target(tests)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "\\.cpp$" "" name ${source})
  string(REPLACE / _ name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE faceml_test_main faceml::compiled faceml::image_io)
  faceml_warn(${name})
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  # A LAPACK with threads of its own would blur the tests of ours.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "OPENBLAS_NUM_THREADS=1;MKL_NUM_THREADS=1")
  # The engines' tests run again on each narrower instruction set.
  if(source MATCHES "^(detail|image)/")
    foreach(isa avx2 baseline)
      add_test(NAME ${name}.${isa} COMMAND ${name})
      set_tests_properties(${name}.${isa} PROPERTIES ENVIRONMENT FACEML_SIMD=${isa})
    endforeach()
  endif()
  # Tests on real data get an entry each, so that CTest counts and names those that it skips.
  file(STRINGS ${source} lines REGEX "^DATA_TEST\\(")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^DATA_TEST\\(\"([^\"]*)\".*" "\\1" title "${line}")
    string(REPLACE "," "?" filter "${title}")
    add_test(NAME "${name}: ${title}" COMMAND ${name} --no-skip "--test-case=${filter}")
    set_tests_properties("${name}: ${title}" PROPERTIES SKIP_RETURN_CODE 77 LABELS data)
  endforeach()
endforeach()
