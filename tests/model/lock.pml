/* The biased lock of src/base/lock.h among three threads. A thread's store of its depth may wait in its store
 * buffer until a fence or another thread's membarrier. At most one thread may be inside. With -DBROKEN the
 * revoker leaves out the membarrier. */
#define THREADS 3
#define NOBODY 9
#define EMPTY 9

byte owner = NOBODY, inside;
byte depth[THREADS], buffer[THREADS] = EMPTY;
bool mutex;

inline drain(thread)
{
    atomic {
        depth[thread] = (buffer[thread] == EMPTY -> depth[thread] : buffer[thread]);
        buffer[thread] = EMPTY
    }
}

active [THREADS] proctype thread()
{
    byte old, rounds;
    bool entered, holds_mutex;
    for (rounds : 1 .. 2) {
        entered = false;
        if
        :: owner == _pid ->
            buffer[_pid] = 1;
            if
            :: owner == _pid -> entered = true
            :: else -> buffer[_pid] = 0
            fi
        :: else
        fi;
        if
        :: !entered ->
            drain(_pid);
            atomic { !mutex -> mutex = true };
            old = owner;
            if
            :: old != NOBODY && old != _pid ->
                owner = NOBODY;
#ifndef BROKEN
                drain(old);
#endif
                (depth[old] == 0)
            :: else
            fi;
            depth[_pid] = 1;
            if
            :: owner = _pid; mutex = false
            :: owner != _pid -> holds_mutex = true
            fi
        :: else
        fi;
        inside++;
        assert(inside == 1);
        inside--;
        buffer[_pid] = 0;
        if
        :: holds_mutex -> drain(_pid); holds_mutex = false; mutex = false
        :: else
        fi
    }
}

active proctype memory()
{
end:
    do
    :: atomic { buffer[0] != EMPTY -> drain(0) }
    :: atomic { buffer[1] != EMPTY -> drain(1) }
    :: atomic { buffer[2] != EMPTY -> drain(2) }
    od
}
