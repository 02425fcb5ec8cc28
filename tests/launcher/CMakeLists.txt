cojvm_unit_test(launcher USES cojvm_launcher)
