/* The observer lives here, below every layer that tells it things. tool/trace/recording.c sets it. */
#include "base/observer.h"

const struct observer *_Atomic observer;
