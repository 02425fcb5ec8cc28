cojvm_layer(heap USES cojvm_dsm cojvm_threads)
