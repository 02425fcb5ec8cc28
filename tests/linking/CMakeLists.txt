cojvm_unit_test(linking USES cojvm_vm_runtime)
