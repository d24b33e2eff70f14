/* The tickets of src/core/direct.c, over two messages of two pieces. Each piece is copied once, and the sender
 * never writes to a buffer that the receiver has given back, however late it uses its permit. With -DBROKEN
 * the tickets start again for each message. */
#define PIECES 2
#define MESSAGES 2

byte ticket, written, finished;
byte copies[MESSAGES * PIECES];
chan permits = [MESSAGES] of { byte, byte };

inline take(first, piece)
{
    atomic {
        if
        :: ticket < first + PIECES -> piece = ticket - first; ticket++
        :: else -> piece = PIECES
        fi
    }
}

active proctype receiver()
{
    byte first, piece, read;
    do
    :: finished < MESSAGES ->
#ifdef BROKEN
        ticket = 0;
#else
        first = finished * PIECES;
#endif
        permits ! finished, first;
        do
        :: take(first, piece);
            if
            :: piece < PIECES -> copies[finished * PIECES + piece]++; read++
            :: else -> break
            fi
        od;
        read + written == (finished + 1) * PIECES;
        assert(copies[finished * PIECES] == 1 && copies[finished * PIECES + 1] == 1);
        finished++
    :: else -> break
    od
}

active proctype sender()
{
    byte message, first, piece;
end:
    do
    :: permits ? message, first ->
        do
        :: take(first, piece);
            if
            :: piece < PIECES -> assert(message == finished); copies[message * PIECES + piece]++; written++
            :: else -> break
            fi
        od
    od
}
