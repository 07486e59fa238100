#ifndef WARPMAT_V1
#define WARPMAT_V1

#ifdef __CUDACC__
#define WARPMAT_INLINE __host__ __device__ __forceinline__
#else
#define WARPMAT_INLINE inline
#endif

// On a GPU each operation on floats is PTX, so that neither -ftz nor --use_fast_math changes it.
#ifdef __CUDA_ARCH__
#define WARPMAT_EITHER(host, ...) asm(__VA_ARGS__)
#else
#include <math.h>
#include <string.h>
#define WARPMAT_EITHER(host, ...) r = host
#endif

#define WARPMAT_UNARY(name, T, R, ptx, host) \
  WARPMAT_INLINE T name(T a) { T r; WARPMAT_EITHER(host, ptx " %0, %1;" : "=" R(r) : R(a)); return r; }
#define WARPMAT_BINARY(name, T, R, ptx, host) \
  WARPMAT_INLINE T name(T a, T b) { T r; WARPMAT_EITHER(host, ptx " %0, %1, %2;" : "=" R(r) : R(a), R(b)); return r; }
#define WARPMAT_TEST(name, T, R, ptx, host) \
  WARPMAT_INLINE bool name(T a, T b) { \
    int r; \
    WARPMAT_EITHER(host, "{ .reg .pred p; " ptx " p, %1, %2; selp.s32 %0, 1, 0, p; }" : "=r"(r) : R(a), R(b)); \
    return r != 0; \
  }
#define WARPMAT_CHANGE(name, To, RTo, From, RFrom, ptx, host) \
  template <> WARPMAT_INLINE To name<To, From>(From a) { \
    To r; \
    WARPMAT_EITHER(host, ptx " %0, %1;" : "=" RTo(r) : RFrom(a)); \
    return r; \
  }

// For a float type T and the integers W of its width. R and RW are their constraints, and t and w their names in PTX.
#define WARPMAT_FLOAT(T, R, t, W, RW, w, bits) \
  WARPMAT_UNARY(Negate, T, R, "neg" t, -a) \
  WARPMAT_UNARY(Abs, T, R, "abs" t, fabs(a)) \
  WARPMAT_UNARY(Guess, T, R, "rcp.approx.ftz" t, 1 / a) \
  WARPMAT_UNARY(Sqrt, T, R, "sqrt.rn" t, sqrt(a)) \
  WARPMAT_UNARY(Floor, T, R, "cvt.rmi" t t, floor(a)) \
  WARPMAT_UNARY(Round, T, R, "cvt.rni" t t, rint(a)) \
  WARPMAT_BINARY(Add, T, R, "add.rn" t, a + b) \
  WARPMAT_BINARY(Subtract, T, R, "sub.rn" t, a - b) \
  WARPMAT_BINARY(Multiply, T, R, "mul.rn" t, a * b) \
  WARPMAT_BINARY(Divide, T, R, "div.rn" t, a / b) \
  WARPMAT_BINARY(Minimum, T, R, "min" t, fmin(a, b)) \
  WARPMAT_BINARY(Maximum, T, R, "max" t, fmax(a, b)) \
  WARPMAT_TEST(Less, T, R, "setp.lt" t, a < b) \
  WARPMAT_TEST(LessEqual, T, R, "setp.le" t, a <= b) \
  WARPMAT_TEST(Equal, T, R, "setp.eq" t, a == b) \
  WARPMAT_CHANGE(Convert, T, R, W, RW, "cvt.rn" t w, (T)a) \
  WARPMAT_CHANGE(Convert, W, RW, T, R, "cvt.rzi" w t, a == a ? (W)a : 0) \
  WARPMAT_CHANGE(Reinterpret, T, R, W, RW, "mov" bits, *(T*)memcpy(&r, &a, sizeof r)) \
  WARPMAT_CHANGE(Reinterpret, W, RW, T, R, "mov" bits, *(W*)memcpy(&r, &a, sizeof r)) \
  WARPMAT_INLINE T MultiplyAdd(T a, T b, T c) { \
    T r; \
    WARPMAT_EITHER(fma(a, b, c), "fma.rn" t " %0, %1, %2, %3;" : "=" R(r) : R(a), R(b), R(c)); \
    return r; \
  } \
  WARPMAT_INLINE W Add(W a, W b) { return (W)((unsigned W)a + (unsigned W)b); } \
  WARPMAT_INLINE W Subtract(W a, W b) { return (W)((unsigned W)a - (unsigned W)b); } \
  WARPMAT_INLINE W ShiftLeft(W a, int b) { return (W)((unsigned W)a << b); } \
  WARPMAT_INLINE W ShiftRight(W a, int b) { return a >> b; } \
  WARPMAT_INLINE W Minimum(W a, W b) { return a < b ? a : b; } \
  WARPMAT_INLINE W Maximum(W a, W b) { return a < b ? b : a; } \
  WARPMAT_INLINE bool Less(W a, W b) { return a < b; } \
  WARPMAT_INLINE bool Equal(W a, W b) { return a == b; }

namespace warpmat_v1 {
template <class T> WARPMAT_INLINE T And(T a, T b) { return a & b; }
template <class T> WARPMAT_INLINE T Select(bool condition, T a, T b) { return condition ? a : b; }
template <class To, class From> WARPMAT_INLINE To Convert(From a) { return (To)a; }
template <class To, class From> WARPMAT_INLINE To Reinterpret(From a);
WARPMAT_FLOAT(float, "f", ".f32", int, "r", ".s32", ".b32")
WARPMAT_FLOAT(double, "d", ".f64", long long, "l", ".s64", ".b64")
WARPMAT_CHANGE(Convert, double, "d", float, "f", "cvt.f64.f32", a)
WARPMAT_CHANGE(Convert, float, "f", double, "d", "cvt.rn.f32.f64", (float)a)
WARPMAT_CHANGE(Convert, int, "r", double, "d", "cvt.rzi.s32.f64", a == a ? (int)a : 0)

// Newton's method, as in rcp.rn, but with no branch for the ends of the range. A double's guess has only 20 bits.
template <class T> WARPMAT_INLINE T Reciprocal(T a) {
  T r = Guess(a), error = MultiplyAdd(Negate(a), r, (T)1);
  if (sizeof(T) == 8) {
    r = MultiplyAdd(r, MultiplyAdd(error, error, error), r);
    error = MultiplyAdd(Negate(a), r, (T)1);
  }
  return MultiplyAdd(r, error, r);
}
}

#undef WARPMAT_EITHER
#undef WARPMAT_UNARY
#undef WARPMAT_BINARY
#undef WARPMAT_TEST
#undef WARPMAT_CHANGE
#undef WARPMAT_FLOAT
#endif
