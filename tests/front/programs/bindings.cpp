// The C++ bindings, mostly through references, so that the calls go through the library's virtual tables.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(condition) ((condition) ? (void)0 : (std::fprintf(stderr, "line %d\n", __LINE__), std::exit(1)))

template <class Type> static Type &hidden(Type &object)
{
    Type *volatile address = &object;
    return *address;
}

static void multiply(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    CHECK(type == MPI::INT && type.Get_size() == sizeof(int));
    for (int i = 0; i < count; i++)
        static_cast<int *>(inout)[i] *= static_cast<const int *>(in)[i];
}

static int copy_next(const MPI::Comm &comm, int, void *extra, void *value, void *copy, bool &copied)
{
    CHECK(comm.Get_size() == 2 && extra == &MPI::COMM_SELF);
    *static_cast<char **>(copy) = static_cast<char *>(value) + 1;
    copied = true;
    return MPI::SUCCESS;
}

static int handled;

static void note_error(MPI::Comm &comm, int *code, ...)
{
    handled = comm.Get_size() == 2 ? *code : 0;
}

static void check_messages(const MPI::Comm &comm)
{
    int rank = comm.Get_rank(), sent[4] = {rank, -1, 7, -1}, received[2];
    MPI::Datatype evens = hidden(MPI::INT).Create_vector(2, 1, 2);
    hidden(evens).Commit();
    MPI::Status status;
    MPI::Request request = comm.Irecv(received, 2, MPI::INT, MPI::ANY_SOURCE, MPI::ANY_TAG);
    comm.Send(sent, 1, evens, 1 - rank, 5);
    hidden(request).Wait(status);
    CHECK(request == MPI::REQUEST_NULL && status.Get_tag() == 5 && hidden(status).Get_count(MPI::INT) == 2);
    CHECK(received[0] == 1 - rank && received[1] == 7);
    hidden(evens).Free();

    MPI::Op op;
    op.Init(multiply, true);
    int product = rank + 3;
    comm.Allreduce(MPI::IN_PLACE, &product, 1, MPI::INT, op);
    CHECK(product == 12);
    hidden(op).Free();
}

static void check_communicators(const MPI::Intracomm &comm)
{
    int size = 2, below, above;
    bool periodic = false;
    MPI::Cartcomm line = comm.Create_cart(1, &size, &periodic, false);
    hidden(line).Shift(0, 1, below, above);
    CHECK(hidden(line).Get_topology() == MPI::CART && (below == MPI::PROC_NULL || above == MPI::PROC_NULL));

    static char text[] = "ab";
    char *value;
    int keyval = MPI::Comm::Create_keyval(copy_next, static_cast<MPI::Comm::Delete_attr_function *>(0), &MPI::COMM_SELF);
    hidden(line).Set_attr(keyval, text);
    MPI::Comm &clone = hidden<MPI::Comm>(line).Clone();
    CHECK(clone.Get_attr(keyval, &value) && *value == 'b' && dynamic_cast<MPI::Cartcomm *>(&clone));

    clone.Set_errhandler(MPI::Comm::Create_errhandler(note_error));
    clone.Send(text, 1, MPI::CHAR, 9, 0);
    CHECK(handled == MPI::ERR_RANK);
    clone.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        clone.Send(text, 1, MPI::CHAR, 0, -5);
        CHECK(false);
    } catch (MPI::Exception &exception) {
        CHECK(exception.Get_error_class() == MPI::ERR_TAG && std::strlen(exception.Get_error_string()));
    }
    clone.Free();
    hidden(line).Free();
}

int main(int argc, char **argv)
{
    MPI::Init(argc, argv);
    check_messages(hidden(MPI::COMM_WORLD));
    check_communicators(hidden(MPI::COMM_WORLD));
    MPI::Finalize();
}
