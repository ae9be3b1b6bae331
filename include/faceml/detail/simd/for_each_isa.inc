// Compiles the file that FACEML_KERNELS names once per instruction set, each in its own namespace.
// Every function in it carries FACEML_TARGET or FACEML_INLINE. A template parameter could not do
// this, because the target attribute takes only a literal.

#define FACEML_TARGET
#define FACEML_VECTOR_BYTES 16
namespace faceml::detail::baseline {
#include FACEML_KERNELS
}  // namespace faceml::detail::baseline
#undef FACEML_TARGET
#undef FACEML_VECTOR_BYTES

#ifdef FACEML_X86_DISPATCH
#define FACEML_TARGET FACEML_AVX2
#define FACEML_VECTOR_BYTES 32
namespace faceml::detail::avx2 {
#include FACEML_KERNELS
}  // namespace faceml::detail::avx2
#undef FACEML_TARGET
#undef FACEML_VECTOR_BYTES

#define FACEML_TARGET FACEML_AVX512
#define FACEML_VECTOR_BYTES 64
namespace faceml::detail::avx512 {
#include FACEML_KERNELS
}  // namespace faceml::detail::avx512
#undef FACEML_TARGET
#undef FACEML_VECTOR_BYTES
#endif

#undef FACEML_KERNELS
