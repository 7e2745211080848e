#include "cuda/runtime/image.h"

asm(".pushsection .rodata\n"
    ".global lamina_cuda_image\n"
    ".hidden lamina_cuda_image\n"
    ".balign 64\n"
    "lamina_cuda_image:\n"
    ".incbin \"" LAMINA_CUDA_IMAGE
    "\"\n"
    ".popsection\n");
