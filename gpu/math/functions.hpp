#pragma once

// The methods of Math whose rounding Java leaves open, from operations that round alike on a GPU and on a core. So a
// kernel gives the same bits on both. Most work with pairs of doubles, round once, and so stay close to half an ulp.
// Kernels get them as bitcode; the host's copy is there to be tested.

extern "C" {
double cojvm_gpu_sin(double x);
double cojvm_gpu_cos(double x);
double cojvm_gpu_tan(double x);
double cojvm_gpu_asin(double x);
double cojvm_gpu_acos(double x);
double cojvm_gpu_atan(double x);
double cojvm_gpu_atan2(double y, double x);
double cojvm_gpu_sinh(double x);
double cojvm_gpu_cosh(double x);
double cojvm_gpu_tanh(double x);
double cojvm_gpu_exp(double x);
double cojvm_gpu_log(double x);
double cojvm_gpu_log10(double x);
double cojvm_gpu_log1p(double x);
double cojvm_gpu_expm1(double x);
double cojvm_gpu_pow(double base, double exponent);
}
