/* Welch's t-test between two classes of running times. */
#ifndef CHECKS_WELCH_H
#define CHECKS_WELCH_H

#include <math.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "controls.h"

enum { LEAST_SAMPLES = 1000, MOST_SAMPLES = 1 << 22 };

struct sample {
    double time;
    bool random; /* its class */
};

struct verdict {
    double t; /* the largest, without its sign */
    size_t samples;
};

static double welch_t(const struct sample *samples, size_t count) {
    double counts[2] = {0}, means[2] = {0}, squares[2] = {0};
    for (size_t i = 0; i < count; i++) {
        bool class = samples[i].random;
        double step = samples[i].time - means[class];
        means[class] += step / ++counts[class];
        squares[class] += step * (samples[i].time - means[class]);
    }
    double variance =
        squares[0] / (counts[0] - 1) / counts[0] + squares[1] / (counts[1] - 1) / counts[1];
    return means[0] == means[1] ? 0 : (means[0] - means[1]) / sqrt(variance);
}

static int fastest_first(const void *a, const void *b) {
    double first = ((const struct sample *)a)->time, second = ((const struct sample *)b)->time;
    return (first > second) - (first < second);
}

/* Interruptions make a long tail that drowns a leak, so the test is repeated without it. */
static struct verdict judge_samples(struct sample *samples, size_t count) {
    static const size_t percentages_kept[] = {50, 75, 90, 99, 100};
    struct verdict verdict = {0, count};
    qsort(samples, count, sizeof *samples, fastest_first);
    for (size_t i = 0; i < COUNT_OF(percentages_kept); i++)
        verdict.t = fmax(verdict.t, fabs(welch_t(samples, count * percentages_kept[i] / 100)));
    return verdict;
}

static void check_arithmetic(void) {
    static const double times[] = {0, 1, 1, 2, 3, 5, 8, 13, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29};
    struct sample samples[COUNT_OF(times)];
    for (size_t i = 0; i < COUNT_OF(times); i++)
        samples[i] = (struct sample){times[i], i >= 8};
    if (fabs(welch_t(samples, COUNT_OF(times)) + 2.696807) > 1e-6)
        fail("the t-test gets a worked example wrong");
}

#endif
