/* Random chains of group calls against plain lists of ranks, and their errors. */
// ranks: 1 7
#include "check.h"

#include <mpi.h>
#include <stdbool.h>

enum {
    MOST = 64,
    POOL = 8
};

struct model {
    MPI_Group group;
    int size, members[MOST];
};

static MPI_Group world;
static int world_rank, world_size;
static uint64_t seed = 11;

static int position(const struct model *model, int member)
{
    for (int i = 0; i < model->size; i++)
        if (model->members[i] == member)
            return i;
    return MPI_UNDEFINED;
}

static void verify(const struct model *model)
{
    int size, rank, ranks[MOST], translated[MOST];
    MPI_Group_size(model->group, &size);
    MPI_Group_rank(model->group, &rank);
    CHECK_EQUAL(size, model->size);
    CHECK_EQUAL(rank, position(model, world_rank));
    CHECK_EQUAL(model->group == MPI_GROUP_EMPTY, size == 0);
    for (int i = 0; i < world_size; i++)
        ranks[i] = i;
    MPI_Group_translate_ranks(model->group, size, ranks, world, translated);
    for (int i = 0; i < size; i++)
        CHECK_EQUAL(translated[i], model->members[i]);
    MPI_Group_translate_ranks(world, world_size, ranks, model->group, translated);
    for (int i = 0; i < world_size; i++)
        CHECK_EQUAL(translated[i], position(model, i));
}

static void verify_comparison(const struct model *a, const struct model *b)
{
    int expected = a->size == b->size ? MPI_IDENT : MPI_UNEQUAL, result;
    for (int i = 0; i < a->size && expected != MPI_UNEQUAL; i++)
        if (position(b, a->members[i]) != i)
            expected = position(b, a->members[i]) == MPI_UNDEFINED ? MPI_UNEQUAL : MPI_SIMILAR;
    MPI_Group_compare(a->group, b->group, &result);
    CHECK_EQUAL(result, expected);
}

static void append_filtered(struct model *to, const struct model *from, const struct model *other,
                            bool inside)
{
    for (int i = 0; i < from->size; i++)
        if ((position(other, from->members[i]) != MPI_UNDEFINED) == inside)
            to->members[to->size++] = from->members[i];
}

static struct model combine(const struct model *a, const struct model *b)
{
    struct model made = {0};
    int choice = random_below(&seed, 3);
    if (choice == 0) {
        made = *a;
        append_filtered(&made, b, a, false);
    } else {
        append_filtered(&made, a, b, choice == 1);
    }
    (choice == 0   ? MPI_Group_union
     : choice == 1 ? MPI_Group_intersection
                   : MPI_Group_difference)(a->group, b->group, &made.group);
    return made;
}

static struct model choose(const struct model *from)
{
    int ranks[MOST], count = 0, range[1][3];
    bool by_range = from->size > 0 && random_below(&seed, 2), exclude = random_below(&seed, 3) == 0;
    if (by_range) {
        int first = random_below(&seed, from->size), last = random_below(&seed, from->size);
        int stride = (1 + random_below(&seed, 3)) * (first <= last ? 1 : -1);
        memcpy(range, (int[]){first, last, stride}, sizeof range);
        for (int rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride)
            ranks[count++] = rank;
    } else {
        for (int rank = 0; rank < from->size; rank++) {
            int other = random_below(&seed, rank + 1);
            ranks[rank] = rank == other ? rank : ranks[other];
            ranks[other] = rank;
        }
        count = from->size - random_below(&seed, from->size / 2 + 1);
    }
    struct model named = {.size = count}, rest = {0};
    for (int i = 0; i < count; i++)
        named.members[i] = from->members[ranks[i]];
    append_filtered(&rest, from, &named, false);
    struct model made = exclude ? rest : named;
    if (by_range)
        (exclude ? MPI_Group_range_excl : MPI_Group_range_incl)(from->group, 1, range, &made.group);
    else
        (exclude ? MPI_Group_excl : MPI_Group_incl)(from->group, count, ranks, &made.group);
    return made;
}

static void test_random_chains(void)
{
    struct model pool[POOL];
    for (int i = 0; i < POOL; i++) {
        MPI_Comm_group(MPI_COMM_WORLD, &pool[i].group);
        for (pool[i].size = 0; pool[i].size < world_size; pool[i].size++)
            pool[i].members[pool[i].size] = pool[i].size;
    }
    for (int round = 0; round < 3000; round++) {
        const struct model *a = &pool[random_below(&seed, POOL)], *b = &pool[random_below(&seed, POOL)];
        struct model made = random_below(&seed, 2) ? combine(a, b) : choose(a);
        verify(&made);
        verify_comparison(&made, b);
        struct model *replaced = &pool[1 + random_below(&seed, POOL - 1)];
        MPI_Group_free(&replaced->group);
        *replaced = made;
    }
    for (int i = 0; i < POOL; i++)
        MPI_Group_free(&pool[i].group);
}

static void test_errors(void)
{
    MPI_Group group;
    int translated;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Group_incl(world, 1, &world_size, &group), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(world, 2, ((int[]){0, 0}), &group), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, ((int[][3]){{0, 0, 0}}), &group), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, ((int[][3]){{0, INT32_MAX, INT32_MAX}}), &group),
                MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_translate_ranks(world, 1, &world_size, world, &translated), MPI_ERR_RANK);
    MPI_Group_translate_ranks(world, 1, (int[]){MPI_PROC_NULL}, world, &translated);
    CHECK_EQUAL(translated, MPI_PROC_NULL);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_rank(world, &world_rank);
    MPI_Group_size(world, &world_size);
    test_random_chains();
    test_errors();
    MPI_Group_free(&world);
    return MPI_Finalize();
}
