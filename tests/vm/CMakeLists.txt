cojvm_unit_test(vm USES cojvm_vm_runtime)
