cojvm_unit_test(hlrc USES cojvm_hlrc)
cojvm_sanitized_test(hlrc USES GTest::gtest_main)
