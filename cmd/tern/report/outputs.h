/* The forms that a trace can be written in. */
#pragma once

#include "findings.h"

/* The part of the run that the timeline and the exports show. */
struct span {
    int64_t from, to;
};

static inline bool span_shows(struct span span, const struct call *call)
{
    return call->end >= span.from && call->start <= span.to;
}

/* A message that was received, with calls at both ends that the span shows. */
struct arrow {
    const struct call *sent_in, *received_in;
};

static inline bool span_find_arrow(struct span span, const struct trace *trace, int sender,
                                   const struct action *send, struct arrow *arrow)
{
    const struct action *receive = trace_partner(trace, send);
    if (!receive)
        return false;
    *arrow = (struct arrow){&trace->ranks[sender].calls.items[send->call],
                            &trace->ranks[send->peer].calls.items[receive->call]};
    return span_shows(span, arrow->sent_in) && span_shows(span, arrow->received_in);
}

void page_write(FILE *out, const struct findings *findings, struct span span);
void perfetto_write(FILE *out, const struct trace *trace, struct span span);

/* Makes FOLDER/traces.otf2, or fails through `fail`. */
int otf2_write(const char *folder, const struct trace *trace, struct span span);
