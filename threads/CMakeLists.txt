cojvm_layer(threads USES cojvm_dsm)
