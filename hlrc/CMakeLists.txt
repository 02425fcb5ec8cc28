cojvm_layer(hlrc USES cojvm_base)
