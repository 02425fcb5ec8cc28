cojvm_unit_test(host USES cojvm_dsm)
target_compile_options(host_test PRIVATE -O0)
