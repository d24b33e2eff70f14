/* Every event that MPI_T reports, once: EVENT(name, elements, meaning). The elements are 64-bit integers. */

EVENT(communicator_created, "context|rank|size", "The program got a new communicator")
EVENT(communicator_freed, "context|rank|size", "The program freed a communicator")
EVENT(message_unexpected, "context|source|tag|bytes", "A message arrived before a receive for it was posted")
EVENT(send_offered, "context|tag|bytes", "A send began to wait for its receive, by the rendezvous protocol")
EVENT(error_raised, "code", "An error is about to be given to an error handler")
