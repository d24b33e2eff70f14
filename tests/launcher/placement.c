/* Placement, on a made-up machine of 2 packages, each with 4 cores of 2 threads. As on real ones, the threads
 * of a core are not neighbours in the kernel's numbering: core c has processors c and c + 8. */
// unit
#include "check.h"

#include "mpiexec/placement.h"

#include <stdlib.h>

enum {
    MACHINE = 0xffff
};

static void check_masks(struct placement placement, int allowed_bits, int count, const int expected[])
{
    struct processors allowed = {0};
    for (int processor = 0; processor < 16; processor++) {
        if (allowed_bits >> processor & 1)
            processors_add(&allowed, processor);
    }
    struct processors *masks = placement_make(&placement, &allowed, count);
    CHECK_EQUAL(masks != NULL, expected != NULL);
    for (int rank = 0; masks && expected && rank < count; rank++) {
        int bits = 0;
        for (int processor = 0; processor < 16; processor++)
            bits |= processors_contain(&masks[rank], processor) << processor;
        CHECK_EQUAL(bits, expected[rank]);
    }
    free(masks);
}

int main(void)
{
    setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)", 1);
    struct placement share = {.binding = BIND_SHARE};
    check_masks(share, MACHINE, 1, NULL);
    check_masks(share, MACHINE, 2, (int[]){0x0f0f, 0xf0f0});
    check_masks(share, MACHINE, 3, (int[]){0x0303, 0x1c1c, 0xe0e0});
    check_masks(share, 0x0c0c, 2, (int[]){0x0404, 0x0808});
    check_masks(share, 0x0303, 3, (int[]){0x0001, 0x0100, 0x0202});
    check_masks(share, 0x0707, 6, (int[]){0x0001, 0x0100, 0x0002, 0x0200, 0x0004, 0x0400});
    check_masks((struct placement){.binding = BIND_NONE}, MACHINE, 2, NULL);
    check_masks((struct placement){.binding = BIND_PACKAGE}, MACHINE, 4,
                (int[]){0x0f0f, 0x0f0f, 0xf0f0, 0xf0f0});

    /* Claims last, so each of these is a later job. They avoid the processors that a small real machine has.
     */
    check_masks((struct placement){.binding = BIND_CORE}, 0xfcfc, 2, (int[]){0x0404, 0x0808});
    check_masks((struct placement){.cores_per_rank = 3}, 0xfcfc, 1, (int[]){0x7070});
    check_masks((struct placement){.binding = BIND_CORE}, 0xfcfc, 2, (int[]){0x0404, 0x8080});
    return 0;
}
