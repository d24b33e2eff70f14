/* What a trace shows to be wrong, in sentences. */
#pragma once

#include "trace.h"

#include "base/units.h"

#include <stdio.h>

enum {
    /* A loss is reported from this share of the run. */
    NOTABLE_PERCENT = 5
};

struct finding {
    const char *title;
    char *text, *remedy;
    double lost;      /* by the rank that lost most; findings are in this order */
    int64_t from, to; /* where the timeline shows it best */
};

struct findings {
    const struct trace *trace;
    LIST_OF(struct finding) list;
};

struct findings findings_make(const struct trace *trace);
void findings_free(struct findings *findings);

/* The rest is for the files that look for them. */

void findings_of_lateness(struct findings *findings);
void findings_of_first_calls(struct findings *findings);
void findings_of_incidents(struct findings *findings);

/* Whether one rank's loss of this much time is worth a reader's attention. */
bool findings_care_about(const struct findings *findings, double lost);

/* That loss as a share of the run, in per cent. */
double findings_share(const struct findings *findings, double lost);

struct phrase {
    char text[400];
};

/* "MPI_Recv at heat.c:12" */
struct phrase phrase_of_site(const struct trace *trace, uint32_t site);

/* "ranks 0-2,7", of those that are marked. */
struct phrase phrase_of_ranks(const struct trace *trace, const bool marked[]);
