/* The ring of src/transport/shm/shm.h: stamps that alternate by lap, payload that may look like a stamp,
 * packets that run on into the slack, and lazy credit. The reader must see every packet whole and in order,
 * and neither side may get stuck. With -DBROKEN the writer does not clear stale payload. */
#define LINES 5
#define SLACK 2
#define BATCH 2
#define PACKETS 9

byte stamp[LINES + SLACK], number[LINES + SLACK], length[LINES + SLACK];
byte credit;

active proctype writer()
{
    bool holds_payload[LINES + SLACK];
    byte line, next, lines, written, sent, i, lap = 1, limit = LINES;
    do
    :: sent < PACKETS ->
        if :: lines = 1 :: lines = 2 fi;
        if
        :: limit - written <= lines -> (credit + LINES - written > lines); limit = credit + LINES
        :: else
        fi;
        sent++;
        for (i : 1 .. lines - 1) {
            if :: stamp[line + i] = 1 :: stamp[line + i] = 2 fi;
            number[line + i] = sent;
            holds_payload[line + i] = true
        }
        number[line] = sent;
        length[line] = lines;
        next = (line + lines >= LINES -> 0 : line + lines);
        written = written + (next == 0 -> LINES - line : lines);
#ifndef BROKEN
        if
        :: holds_payload[next] -> holds_payload[next] = false; stamp[next] = 0
        :: else
        fi;
#endif
        stamp[line] = lap;
        lap = (next == 0 -> 3 - lap : lap);
        line = next
    :: else -> break
    od
}

active proctype reader()
{
    byte line, lines, consumed, credited, got, i, lap = 1;
    do
    :: got < PACKETS ->
        (stamp[line] == lap);
        got++;
        lines = length[line];
        assert(lines > 0);
        for (i : 0 .. lines - 1) {
            assert(number[line + i] == got)
        }
        if
        :: line + lines >= LINES -> consumed = consumed + LINES - line; line = 0; lap = 3 - lap
        :: else -> consumed = consumed + lines; line = line + lines
        fi;
        if
        :: consumed - credited >= BATCH -> credited = consumed; credit = consumed
        :: else
        fi
    :: else -> break
    od
}
