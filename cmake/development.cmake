# Settings for our own tests, examples and benchmarks. None of them reaches a user's targets.

option(FACEML_WERROR "Treat warnings in our own programs as errors" OFF)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/warnings.txt faceml_warnings)

function(faceml_warn target)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE ${faceml_warnings} $<$<BOOL:${FACEML_WERROR}>:-Werror>)
  endif()
endfunction()

# Leaves out the rest of the calling folder, with one line, unless all the targets exist.
macro(faceml_needs what)
  foreach(needed ${ARGN})
    if(NOT TARGET ${needed})
      message(STATUS "faceml: the ${what} are left out, as ${needed} is missing")
      return()
    endif()
  endforeach()
endmacro()
