// From C99, on the CPU: each function on matrices whose answers are known, and bad calls.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <warpmat.h>

static int failures;
static warpmat_device *cpu;
static int32_t status;

static void expect(int holds, int line) {
    if (!holds) fprintf(stderr, "line %d failed; the last message is: %s\n", line, warpmat_error_message());
    failures += !holds;
}

static int holds(const warpmat_batch *found, const double *expected, size_t count) {
    int is_close = count == (size_t)(found->rows * found->columns * (found->element == WARPMAT_C128 ? 2 : 1));
    for (size_t i = 0; is_close && i < count; i++) is_close = fabs(((double *)found->data)[i] - expected[i]) < 1e-14;
    return is_close;
}

#define EXPECT(condition) expect(condition, __LINE__)
// One row-major matrix, which lasts to the end of its block.
#define MATRIX(m, n, ...) (&(warpmat_batch){(double[m * n]){__VA_ARGS__}, WARPMAT_F64, 1, m, n, m * n, n, 1})
#define COMPLEX(m, n, ...) (&(warpmat_batch){(double[2 * m * n]){__VA_ARGS__}, WARPMAT_C128, 1, m, n, m * n, n, 1})
#define INTEGERS(n) (&(warpmat_batch){(int32_t[n]){0}, WARPMAT_I32, 1, 1, n, n, n, 1})
#define HOLDS(found, ...) EXPECT(holds(found, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)))
#define OK(call) EXPECT((call) == WARPMAT_SUCCESS && status == 0)

static void inverses_and_products(void) {
    warpmat_batch *a = MATRIX(2, 2, 0, 2, 4, 1), *y = MATRIX(2, 2, 0), *one = MATRIX(1, 1, 0), *two = MATRIX(1, 2, 0);
    warpmat_batch *packed = MATRIX(1, 3, 0);
    OK(warpmat_inverse(cpu, a, y, one, &status));
    HOLDS(y, -0.125, 0.25, 0.5, 0);
    HOLDS(one, 0.4);
    OK(warpmat_matmul(cpu, 2, a, MATRIX(2, 2, 1, 0, 0, 1), 8, y));
    HOLDS(y, -1, 6, 12, 2);
    OK(warpmat_inverse_gradient(cpu, a, MATRIX(2, 2, 1, 0, 0, 0), y));
    HOLDS(y, 0, 0, 0, -8);
    OK(warpmat_det(cpu, a, one));
    HOLDS(one, -8);
    OK(warpmat_slogdet(cpu, a, two));
    HOLDS(two, -1, log(8));
    OK(warpmat_spd_inverse(cpu, MATRIX(2, 2, 2, NAN, 1, 1), y, &status));
    HOLDS(y, 1, -1, -1, 2);
    OK(warpmat_triangular_inverse(cpu, a, y, WARPMAT_UPPER | WARPMAT_UNIT, &status));
    HOLDS(y, 1, -2, 0, 1);
    OK(warpmat_pack(cpu, MATRIX(2, 2, 4, NAN, 2, 10), packed));
    OK(warpmat_cholesky(cpu, packed, packed, WARPMAT_PACKED, &status));
    OK(warpmat_unpack(cpu, packed, y));
    HOLDS(y, 2, 0, 1, 3);
}

static void solves(void) {
    warpmat_batch *a = MATRIX(2, 2, 0, 2, 4, 1), *b = MATRIX(2, 1, 4, 6), *x = MATRIX(2, 1, 0), *pivots = INTEGERS(2);
    warpmat_batch *row = MATRIX(1, 2, 4, 5);
    OK(warpmat_solve(cpu, a, b, x, NULL, &status));
    HOLDS(x, 1, 2);
    OK(warpmat_lu(cpu, a, a, pivots, &status));
    HOLDS(a, 4, 1, 0, 2);
    EXPECT(*(int32_t *)pivots->data == 2);
    OK(warpmat_lu_solve(cpu, a, pivots, b, x, WARPMAT_TRANSPOSE, &status));
    HOLDS(x, 2.5, 1);
    OK(warpmat_triangular_solve(cpu, a, row, row, WARPMAT_UPPER | WARPMAT_RIGHT, &status));
    HOLDS(row, 1, 2);
    OK(warpmat_spd_solve(cpu, MATRIX(2, 2, 2, NAN, 1, 1), b, x, &status));
    HOLDS(x, -2, 8);
    OK(warpmat_cholesky_solve(cpu, MATRIX(2, 2, 1, 1, NAN, 1), b, x, WARPMAT_UPPER, &status));
    HOLDS(x, 2, 2);
}

static void decompositions(void) {
    warpmat_batch *tall = MATRIX(2, 1, 3, 4), *square = MATRIX(2, 2, 0), *other = MATRIX(2, 2, 0), *rank = INTEGERS(1);
    warpmat_batch *column = MATRIX(2, 1, 0), *row = MATRIX(1, 2, 0), *one = MATRIX(1, 1, 0);
    OK(warpmat_qr(cpu, tall, NULL, one, &status));
    HOLDS(one, -5);
    OK(warpmat_qr(cpu, tall, column, one, &status));
    HOLDS(column, -0.6, -0.8);
    OK(warpmat_qr(cpu, tall, square, column, &status));
    HOLDS(square, -0.6, -0.8, -0.8, 0.6);
    OK(warpmat_eigh(cpu, MATRIX(2, 2, 2, 1, NAN, 2), row, square, WARPMAT_UPPER, &status));
    HOLDS(row, 1, 3);
    EXPECT(fabs(fabs(*(double *)square->data) - sqrt(0.5)) < 1e-14);
    OK(warpmat_svd(cpu, MATRIX(2, 2, 0, 2, -4, 0), row, NULL, NULL, &status));
    HOLDS(row, 4, 2);
    OK(warpmat_svd(cpu, tall, one, column, MATRIX(1, 1, 0), &status));
    OK(warpmat_svd(cpu, tall, one, square, MATRIX(1, 1, 0), &status));
    HOLDS(one, 5);
    OK(warpmat_lstsq(cpu, tall, MATRIX(2, 1, 10, 5), one, rank, -1, WARPMAT_FULL_RANK, &status));
    HOLDS(one, 2);
    OK(warpmat_pinv(cpu, MATRIX(2, 2, 4, 0, 0, 1), square, rank, 0.5, &status));
    HOLDS(square, 0.25, 0, 0, 0);
    EXPECT(*(int32_t *)rank->data == 1);
    OK(warpmat_power(cpu, MATRIX(2, 2, 5, 4, 4, 5), 0.5, square, 0, &status));
    HOLDS(square, 2, 1, 1, 2);
    OK(warpmat_power_with_floor(cpu, MATRIX(2, 2, 4, 0, 0, -1), -0.5, 0.25, square, 0, &status));
    HOLDS(square, 0.5, 0, 0, 2);
    OK(warpmat_polar(cpu, MATRIX(2, 2, 2, 0, 0, -1), square, other, WARPMAT_ROTATION, &status));
    HOLDS(square, 1, 0, 0, 1);
    OK(warpmat_spd_log(cpu, MATRIX(2, 2, 1, 0, NAN, 2), square, WARPMAT_UPPER, &status));
    HOLDS(square, 0, 0, 0, log(2));
    OK(warpmat_matrix_exp(cpu, MATRIX(2, 2, 0, 3, 0, 0), NULL, square, &status));
    HOLDS(square, 1, 3, 0, 1);
    OK(warpmat_matrix_exp(cpu, MATRIX(2, 2, 0), MATRIX(2, 2, 1, 2, 3, 4), square, &status));
    HOLDS(square, 1, 2, 3, 4);
    OK(warpmat_generalised_eigh(cpu, MATRIX(2, 2, 8, NAN, 0, 1), MATRIX(2, 2, 4, NAN, 0, 1), row, NULL, 0, &status));
    HOLDS(row, 1, 2);
    warpmat_batch *pair = COMPLEX(1, 2, 0);
    OK(warpmat_eig(cpu, MATRIX(2, 2, 1, -2, 2, 1), pair, COMPLEX(2, 2, 0), &status));
    HOLDS(pair, 1, 2, 1, -2);
    OK(warpmat_tridiagonal_solve(cpu, MATRIX(1, 1, 2), MATRIX(1, 2, 0, 1), MATRIX(1, 1, 4), MATRIX(2, 1, 8, 4), column, &status));
    HOLDS(column, 1, 2);
}

static void complex_elements(void) {
    warpmat_batch *a = COMPLEX(2, 2, 0, 1, 1, 0, 0, 0, 2, 0), *y = COMPLEX(2, 2, 0), *x = COMPLEX(2, 1, 1, 0, 0, 1);
    warpmat_batch *rcond = MATRIX(1, 1, 0);
    OK(warpmat_inverse(cpu, a, y, rcond, &status));
    HOLDS(y, 0, -1, 0, 0.5, 0, 0, 0.5, 0);
    HOLDS(rcond, 1.0 / 3);
    a->element |= WARPMAT_CONJUGATED;
    OK(warpmat_triangular_solve(cpu, a, x, x, WARPMAT_UPPER | WARPMAT_TRANSPOSE, &status));
    HOLDS(x, 0, 1, 0, 0);
    OK(warpmat_complex_matmul(cpu, 0, 3, a, COMPLEX(2, 1, 1, 0, 0, 0), 0, 1, x));
    HOLDS(x, 2, 0, 0, 0);
}

// The inverse with one field of an operand changed.
#define REFUSED(code, words, change) do { \
    warpmat_batch a = *good, y = *untouched; \
    change; \
    EXPECT(warpmat_inverse(cpu, &a, &y, NULL, &status) == code && strstr(warpmat_error_message(), words)); \
} while (0)

static void bad_calls(void) {
    warpmat_batch *good = MATRIX(2, 2, 0, 2, 4, 1), *untouched = MATRIX(2, 2, 7, 7, 7, 7);
    warpmat_device *gpu = NULL;
    status = 7;
    REFUSED(WARPMAT_NULL_POINTER, "`a->data`", a.data = NULL);
    REFUSED(WARPMAT_BAD_TYPE, "unknown type 0", a.element = 0);
    REFUSED(WARPMAT_BAD_TYPE, "`a`", a.element = WARPMAT_I32);
    REFUSED(WARPMAT_BAD_TYPE, "`y`", y.element = WARPMAT_F32);
    REFUSED(WARPMAT_BAD_SHAPE, "square", a.rows = 1);
    REFUSED(WARPMAT_BAD_SHAPE, "negative", a.count = -1);
    REFUSED(WARPMAT_BAD_SHAPE, "`y`", y.columns = 1);
    REFUSED(WARPMAT_BAD_SHAPE, "too large", a.count = a.rows = INT64_MAX);
    REFUSED(WARPMAT_BAD_SHAPE, "too large", a.row_stride = INT64_MIN);
    REFUSED(WARPMAT_OVERLAP, "overlap", y.row_stride = 1);
    REFUSED(WARPMAT_OVERLAP, "overlap", (a.data = y.data, a.row_stride = 1, a.column_stride = 2));
    REFUSED(WARPMAT_BAD_ARGUMENT, "aligned", a.data = (char *)a.data + 1);
    EXPECT(warpmat_inverse(NULL, good, untouched, NULL, &status) == WARPMAT_NULL_POINTER);
    EXPECT(warpmat_inverse(cpu, NULL, untouched, NULL, &status) == WARPMAT_NULL_POINTER);
    EXPECT(warpmat_inverse(cpu, good, untouched, NULL, NULL) == WARPMAT_NULL_POINTER);
    EXPECT(warpmat_inverse(cpu, good, untouched, NULL, untouched->data) == WARPMAT_OVERLAP);
    EXPECT(warpmat_svd(cpu, good, MATRIX(1, 2, 0), untouched, NULL, &status) == WARPMAT_NULL_POINTER);
    EXPECT(warpmat_cholesky(cpu, good, untouched, WARPMAT_UNIT, &status) == WARPMAT_BAD_ARGUMENT);
    EXPECT(warpmat_cholesky(cpu, good, untouched, WARPMAT_UPPER | WARPMAT_PACKED, &status) == WARPMAT_BAD_ARGUMENT);
    EXPECT(warpmat_power(cpu, good, NAN, untouched, 0, &status) == WARPMAT_BAD_ARGUMENT);
    HOLDS(untouched, 7, 7, 7, 7);
    EXPECT(status == 7);

    EXPECT(warpmat_cpu_device(NULL) == WARPMAT_NULL_POINTER);
    EXPECT(warpmat_cuda_device(-1, NULL, &gpu) == WARPMAT_UNAVAILABLE);
    EXPECT(warpmat_cuda_device(9999, NULL, &gpu) == WARPMAT_UNAVAILABLE && gpu == NULL);
    warpmat_free_device(gpu);

    EXPECT(warpmat_inverse(cpu, untouched, untouched, NULL, &status) == WARPMAT_SUCCESS && status == 2);
    EXPECT(warpmat_check(cpu, &status, 1) == WARPMAT_MATRIX_FAILED && isnan(*(double *)untouched->data));
}

int main(int argument_count, char **arguments) {
    char version[32];
    const int32_t number = warpmat_version();
    sprintf(version, "%d.%d.%d", number / 10000, number / 100 % 100, number % 100);
    EXPECT(number == WARPMAT_VERSION && argument_count == 2 && strcmp(version, arguments[1]) == 0);
    OK(warpmat_cpu_device(&cpu));
    inverses_and_products();
    solves();
    decompositions();
    complex_elements();
    OK(warpmat_synchronize(cpu));
    bad_calls();
    warpmat_free_device(cpu);
    printf("C: %d failures\n", failures);
    return failures != 0;
}
