/* Cartesian, graph and distributed graph topologies, and MPI_Dims_create against a full search. */
// ranks: 1 7
#include "check.h"

#include <limits.h>
#include <mpi.h>

static int rank, size;

static int least_spread(int rest, int count, int largest, int limit)
{
    if (count == 1)
        return rest <= limit ? (largest ? largest : rest) - rest : INT_MAX;
    int best = INT_MAX;
    for (int factor = 1; factor <= limit && factor <= rest; factor++) {
        int spread = rest % factor
                         ? INT_MAX
                         : least_spread(rest / factor, count - 1, largest ? largest : factor, factor);
        best = spread < best ? spread : best;
    }
    return best;
}

static void test_dims(void)
{
    for (int nodes = 1 + rank; nodes <= 700; nodes += size) {
        for (int count = 1; count <= 5; count++) {
            int dims[5] = {0}, product = 1;
            MPI_Dims_create(nodes, count, dims);
            for (int i = 0; i < count; i++) {
                product *= dims[i];
                CHECK(i == 0 || dims[i] <= dims[i - 1]);
            }
            CHECK_EQUAL(product, nodes);
            CHECK_EQUAL(dims[0] - dims[count - 1], least_spread(nodes, count, 0, nodes));
        }
    }
    int some[3] = {0, 3, 0}, many[40] = {0}, prime[2] = {0};
    MPI_Dims_create(24, 3, some);
    CHECK(some[0] == 4 && some[1] == 3 && some[2] == 2);
    MPI_Dims_create(2095133040, COUNT_OF(many), many);
    CHECK(many[0] == 19 && many[13] == 2 && many[14] == 1 && many[39] == 1);
    MPI_Dims_create(INT_MAX, 2, prime);
    CHECK(prime[0] == INT_MAX && prime[1] == 1);
    CHECK_CLASS(MPI_Dims_create(7, 2, ((int[]){0, 3})), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Dims_create(8, 2, ((int[]){2, 2})), MPI_ERR_DIMS);
}

static void test_grid(void)
{
    MPI_Comm first, grid, column;
    int coords[2], dims[2], periods[2], source, destination, found, kind;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 3}, (int[]){0, 1}, 1, &first);
    CHECK_EQUAL(first == MPI_COMM_NULL, rank >= 6);
    if (rank >= 6)
        return;
    MPI_Comm_dup(first, &grid);
    MPI_Comm_free(&first);
    MPI_Topo_test(grid, &kind);
    CHECK_EQUAL(kind, MPI_CART);
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK(dims[0] == 2 && dims[1] == 3 && !periods[0] && periods[1]);
    CHECK(coords[0] == rank / 3 && coords[1] == rank % 3);
    MPI_Cart_rank(grid, (int[]){1, -4}, &found);
    CHECK_EQUAL(found, 5);
    CHECK_CLASS(MPI_Cart_rank(grid, ((int[]){2, 0}), &found), MPI_ERR_ARG);
    MPI_Cart_shift(grid, 0, 1, &source, &destination);
    CHECK_EQUAL(source, rank < 3 ? MPI_PROC_NULL : rank - 3);
    CHECK_EQUAL(destination, rank < 3 ? rank + 3 : MPI_PROC_NULL);
    MPI_Cart_shift(grid, 1, INT_MIN, &source, &destination);
    CHECK_EQUAL(source, rank / 3 * 3 + (rank + 2) % 3);
    CHECK_EQUAL(destination, rank / 3 * 3 + (rank + 1) % 3);

    int members[2];
    MPI_Cart_sub(grid, (int[]){1, 0}, &column);
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, column);
    CHECK(members[0] == rank % 3 && members[1] == rank % 3 + 3);
    CHECK_CLASS(MPI_Graphdims_get(grid, &found, &found), MPI_ERR_TOPOLOGY);
    MPI_Comm_free(&column);
    MPI_Comm_free(&grid);
}

static void test_graph(void)
{
    static const int index[] = {2, 3, 3, 5}, edges[] = {1, 3, 0, 0, 3};
    MPI_Comm graph;
    int count, neighbours[3] = {-9, -9, -9};
    MPI_Graph_create(MPI_COMM_WORLD, 4, index, edges, 0, &graph);
    CHECK_EQUAL(graph == MPI_COMM_NULL, rank >= 4);
    if (rank >= 4)
        return;
    MPI_Graph_neighbors_count(graph, 2, &count);
    CHECK_EQUAL(count, 0);
    MPI_Graph_neighbors(graph, 3, 3, neighbours);
    CHECK(neighbours[0] == 0 && neighbours[1] == 3 && neighbours[2] == -9);
    MPI_Comm_free(&graph);
}

/* Each rank names two edges of the next one, to itself and to the one after, with weights that tell them
 * apart. */
static void test_distributed_graph(void)
{
    int next = (rank + 1) % size, before = (rank + size - 1) % size;
    MPI_Comm graph;
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, (int[]){2}, (int[]){next, (rank + 2) % size},
                          (int[]){100 + next, 200 + next}, MPI_INFO_NULL, 0, &graph);
    int in, out, weighted, sources[2], source_weights[2], destinations[2], destination_weights[2];
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted);
    CHECK(in == 2 && out == 2 && weighted);
    MPI_Dist_graph_neighbors(graph, 2, sources, source_weights, 2, destinations, destination_weights);
    CHECK_EQUAL(source_weights[0] + source_weights[1], 300 + rank + before);
    CHECK_EQUAL(destination_weights[0] + destination_weights[1], 300 + 2 * rank);
    for (int i = 0; i < 2; i++) {
        CHECK_EQUAL(sources[i], source_weights[i] % 100);
        CHECK_EQUAL(destinations[i], destination_weights[i] < 200 ? rank : next);
    }
    MPI_Comm_free(&graph);

    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &before, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted);
    CHECK(in == 1 && out == 1 && !weighted);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &in, 1, MPI_INT, graph);
    CHECK_EQUAL(in, before);
    MPI_Comm_free(&graph);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_dims();
    if (size >= 6) {
        test_grid();
        test_graph();
    }
    test_distributed_graph();
    MPI_Comm comm;
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 2, ((int[]){65536, 65536}), ((int[]){0, 0}), 0, &comm),
                MPI_ERR_ARG);
    return MPI_Finalize();
}
