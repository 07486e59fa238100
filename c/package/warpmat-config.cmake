# Defines warpmat::warpmat, the shared library, and warpmat::static.
get_filename_component(_warpmat_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET warpmat::warpmat)
  add_library(warpmat::warpmat SHARED IMPORTED)
  set_target_properties(warpmat::warpmat PROPERTIES
    IMPORTED_LOCATION "${_warpmat_prefix}/lib/libwarpmat.so.0"
    IMPORTED_SONAME libwarpmat.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_warpmat_prefix}/include")

  add_library(warpmat::static STATIC IMPORTED)
  set_target_properties(warpmat::static PROPERTIES
    IMPORTED_LOCATION "${_warpmat_prefix}/lib/libwarpmat.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_warpmat_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
endif()
