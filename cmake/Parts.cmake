add_library(sotto_warnings INTERFACE)
target_compile_options(sotto_warnings INTERFACE -Wall -Wextra -Wpedantic -Wshadow
                       $<$<BOOL:${SOTTO_WERROR}>:-Werror>)

# sotto_part(NAME LINK...) builds src/NAME as the library sotto_NAME.
function(sotto_part name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(sotto_${name} STATIC ${sources})
  target_include_directories(sotto_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(sotto_${name} PUBLIC cxx_std_23)
  # A fused multiply-add that the compiler chose would make results depend on the processor.
  target_compile_options(sotto_${name} PUBLIC -ffp-contract=off
                         PRIVATE -fno-math-errno -fno-trapping-math)
  target_link_libraries(sotto_${name} ${ARGN} PRIVATE $<BUILD_INTERFACE:sotto_warnings>)
  set_target_properties(sotto_${name} PROPERTIES EXPORT_NAME ${name})
  set(sotto_parts ${sotto_parts} sotto_${name} PARENT_SCOPE)
endfunction()
