cojvm_layer(monitors USES cojvm_heap)
