pkg_check_modules(UCX REQUIRED IMPORTED_TARGET GLOBAL ucx)
pkg_check_modules(OPEN_MPI REQUIRED IMPORTED_TARGET GLOBAL ompi-c)
target_compile_definitions(PkgConfig::OPEN_MPI INTERFACE OMPI_SKIP_MPICXX)
find_library(SIGSEGV_LIBRARY sigsegv REQUIRED)

cojvm_layer(dsm USES cojvm_hlrc)
target_link_libraries(cojvm_dsm PRIVATE PkgConfig::UCX PkgConfig::OPEN_MPI ${SIGSEGV_LIBRARY} ${CMAKE_DL_LIBS})
