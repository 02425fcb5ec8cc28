cojvm_unit_test(heap USES cojvm_heap)
cojvm_sanitized_test(heap USES GTest::gtest_main)
