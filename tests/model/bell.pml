/* Sleeping and waking in src/transport/shm/bell.c, with two sleepers on one bell. The sender has no fence,
 * so its packet may still be in its store buffer when it reads the bell. Only then may a sleeper need its
 * time-out. With -DBROKEN rings are not counted, so one sleeper's arming can hide a ring from the other. */
#ifdef BROKEN
#define COUNT 0
#else
#define COUNT 2
#endif

byte bell; /* the lowest bit is the flag */
bool packet[2], buffered[2], raced[2], asleep[2];

active [2] proctype sleeper()
{
    byte armed;
    do
    :: atomic { bell = bell | 1; armed = bell };
        if
        :: packet[_pid] -> break
        :: else
        fi;
        atomic { asleep[_pid] = bell == armed };
        if
        :: !asleep[_pid]
        :: timeout -> assert(raced[_pid]); asleep[_pid] = false
        fi
    od
}

active proctype sender()
{
    byte i;
    bool flagged;
    for (i : 0 .. 1) {
        buffered[i] = true;
        atomic { flagged = bell & 1; raced[i] = !flagged && buffered[i] };
        if
        :: flagged ->
            /* The compare-and-swap drains the store buffer. */
            atomic { packet[i] = true; buffered[i] = false; bell = (bell & 254) + COUNT };
            atomic { asleep[0] = false; asleep[1] = false }
        :: else
        fi
    }
}

active proctype memory()
{
end:
    do
    :: atomic { buffered[0] -> packet[0] = true; buffered[0] = false }
    :: atomic { buffered[1] && !buffered[0] -> packet[1] = true; buffered[1] = false }
    od
}
