#pragma once

// The methods of Math for which NVIDIA's library is less accurate than Java demands. These work with pairs of doubles,
// round once, and so stay close to half an ulp. Kernels get them as bitcode; the host's copy is there to be tested.

extern "C" {
double cojvm_gpu_sin(double x);
double cojvm_gpu_cos(double x);
double cojvm_gpu_tan(double x);
double cojvm_gpu_asin(double x);
double cojvm_gpu_acos(double x);
double cojvm_gpu_atan(double x);
double cojvm_gpu_atan2(double y, double x);
double cojvm_gpu_log10(double x);
double cojvm_gpu_log1p(double x);
double cojvm_gpu_expm1(double x);
double cojvm_gpu_pow(double base, double exponent);
}
