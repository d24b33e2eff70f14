/* Every performance counter, once: COUNTER(field, class, unit, meaning). MPI_T and the profile read them.
 * A TOTAL only grows; a LEVEL is the amount at this moment. */

COUNTER(eager_bytes, TOTAL, "bytes", "Data sent by the eager protocol")
COUNTER(rendezvous_bytes, TOTAL, "bytes", "Data sent by the rendezvous protocol")
COUNTER(one_copy_bytes, TOTAL, "bytes", "Data that this rank copied straight from or to another's memory")
COUNTER(messages_sent, TOTAL, "messages", "Messages sent, those inside collectives included")
COUNTER(posted_receives, LEVEL, "messages", "Receives that wait for a message")
COUNTER(unexpected_messages, LEVEL, "messages", "Messages that wait for a receive")
COUNTER(unexpected_bytes, LEVEL, "bytes", "Data buffered for messages that wait for a receive")
COUNTER(spinning_time, TOTAL, "nanoseconds", "Time spent spinning or yielding in waits of over a microsecond")
COUNTER(sleeping_time, TOTAL, "nanoseconds", "Time spent asleep in waits")
COUNTER(connections, LEVEL, "connections", "Open network connections")
COUNTER(retransmissions, TOTAL, "segments", "TCP segments that were sent again")
COUNTER(collective_rounds, TOTAL, "rounds",
        "Rounds of collective algorithms, except those of small calls on a board")
