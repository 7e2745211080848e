// device/kernels.cu, as nvcc compiled it.
#pragma once

extern "C" const unsigned char lamina_cuda_image[];
