cojvm_unit_test(hlrc USES cojvm_monitors)
cojvm_sanitized_test(hlrc USES GTest::gtest_main)
