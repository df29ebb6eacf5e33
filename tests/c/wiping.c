/* A call leaves nothing of its secrets in freed scratch or on the dead stack.
 *
 * Each call is made twice, alike in all that is public, down to its addresses, but with other keys
 * and plaintext. What the two leave behind must be equal. That finds a key in any form: as bytes,
 * as bit planes or as round keys. Built with no_wipe.h, this is the control, and must find some. */
#include <stdio.h>
#include <ucontext.h>

#include "backends.h"
#include "buffers.h"
#include "calls.h"
#include "controls.h"
#include "networks.h"
#include "texts.h"
#include "base/wipe.h"

enum { STACK_SIZE = 64 << 10, HEAP_SIZE = 4 << 20, PAINT = 0xa5 };

struct remains {
    _Alignas(64) uint8_t stack[STACK_SIZE], heap[HEAP_SIZE];
    size_t heap_used;
};

static struct remains now, before;
static bool watching;
static struct findings {
    size_t calls, on_stack, on_heap, deepest;
} found;

/* The linker sends the product's allocations here. All that it frees stays for inspection. */
void *__real_malloc(size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size) {
    if (!watching)
        return __real_malloc(size);
    if (size > HEAP_SIZE - now.heap_used)
        return NULL;
    now.heap_used += size;
    return memset(now.heap + now.heap_used - size, PAINT, size);
}

void __wrap_free(void *block) {
    if (!watching)
        __real_free(block);
}

/* Runs `work` on a painted stack, and always from the same registers. */
static void watch(void (*work)(void)) {
    static ucontext_t start, worker, caller;
    if (!start.uc_link) {
        getcontext(&start);
        start.uc_stack = (stack_t){.ss_sp = now.stack, .ss_size = STACK_SIZE};
        start.uc_link = &caller;
    }
    memset(now.stack, PAINT, STACK_SIZE);
    now.heap_used = 0;
    worker = start;
    makecontext(&worker, work, 0);
    watching = true;
    swapcontext(&caller, &worker);
    watching = false;
}

static void remember(void) {
    memcpy(before.stack, now.stack, STACK_SIZE);
    memcpy(before.heap, now.heap, now.heap_used);
}

static void compare(const char *subject) {
    bool on_stack = memcmp(before.stack, now.stack, STACK_SIZE),
         on_heap = memcmp(before.heap, now.heap, now.heap_used);
    size_t untouched = 0;
    while (now.stack[untouched] == PAINT)
        untouched++;
    found.calls++, found.on_stack += on_stack, found.on_heap += on_heap;
    found.deepest = max_size(found.deepest, STACK_SIZE - untouched);
#ifdef WIPING_IS_OFF
    (void)subject;
#else
    if (on_stack || on_heap)
        fail("secrets were left %s by %s", on_heap ? "in scratch" : "on the stack", subject);
#endif
}

static struct call call;
static struct network network;
static struct text text;
static uint8_t *digits;
static int64_t outcome;

static void finish_call(void) { outcome = call_finish(&call); }
static void open_uplinks(void) { outcome = network_open(&network); }
static void decode_text(void) { outcome = text_decode(&text); }
static void encode_text(void) {
    ltbulk_encode_hex(digits, text.characters.bytes, text.characters.size);
}

/* Returns a digest of the verdicts, which are public. */
static uint64_t watch_call(const struct shape *shape, uint64_t secret) {
    call = call_make(shape, secret);
    call_plan(&call);
    watch(finish_call);
    call_check(&call, outcome);
    uint64_t digest = call.job.out.offsets ? (uint64_t)call.job.out.offsets[call.job.count] : 0;
    for (size_t i = 0; i < call.job.count; i++)
        digest = digest * 31 + call.job.status[i];
    buffers_release();
    return digest;
}

static void check_call(const struct shape *shape) {
    uint64_t verdicts = watch_call(shape, 1);
    remember();
    /* Spoiled padding is now and then valid under one key only. */
    if (watch_call(shape, 2) == verdicts)
        compare(shape_text(shape));
}

static void check_uplinks(size_t backend, size_t place) {
    for (uint64_t secret = 1; secret <= 2; secret++) {
        remember();
        network = network_at(backend, place, secret);
        watch(open_uplinks);
        network_check(&network, (int)outcome);
        buffers_release();
    }
    compare("opening uplinks");
}

static void check_backend(size_t backend) {
    found = (struct findings){0};
    each_shape(backend, check_call);
    for (size_t place = network_count() - 1, tried = 0; tried < 8; tried++, place -= 31)
        check_uplinks(backend, place);
#ifdef WIPING_IS_OFF
    if (!found.on_stack || !found.on_heap)
        fail("the control was not caught");
    if (found.deepest > STACK_WIPE_SIZE)
        fail("a call used %zu bytes of stack, which is more than is wiped", found.deepest);
    report(backend, "control caught on the stack after %zu and in scratch after %zu of %zu calls",
           found.on_stack, found.on_heap, found.calls);
    report(backend, "used at most %zu bytes of stack, and %d are wiped", found.deepest,
           STACK_WIPE_SIZE);
#else
    report(backend, "nothing left by %zu calls", found.calls);
#endif
}

static void check_text(size_t place, void (*work)(void)) {
    for (uint64_t secret = 1; secret <= 2; secret++) {
        remember();
        text = text_make(place, secret);
        digits = buffer_take(2 * text.characters.size);
        watch(work);
        buffers_release();
    }
    compare(work == decode_text ? "decoding" : "encoding");
}

int main(void) {
    buffers_place(STARTING_AT_GUARD);
    each_backend(check_backend);
    found = (struct findings){0};
    for (size_t place = 0; place < text_count(); place++) {
        check_text(place, decode_text);
        check_text(place, encode_text);
    }
    printf("  hex and base64: secrets left by %zu of %zu calls\n", found.on_stack, found.calls);
}
