/* Attributes of communicators, datatypes and windows. Callbacks run with no lock held. */
#pragma once

#include "base/arguments.h"
#include "base/object.h"

/* An owner keeps a pointer to its attributes, which is NULL while it has none. */
struct attributes;

/* These fail with MPI_ERR_KEYVAL unless the keyval is a user's, for the owner's kind. */
int attribute_set(struct object *owner, struct attributes **attributes, int keyval,
                  struct attribute_value value);
int attribute_get(struct object *owner, struct attributes **attributes, int keyval,
                  const struct attribute_value **value, int *found);
int attribute_delete(struct object *owner, struct attributes **attributes, int keyval);

/* Runs the copy callbacks for a duplicate of `owner`. After a failure, `copies` holds those made so far. */
int attribute_copy_all(struct object *owner, struct attributes **attributes, struct attributes **copies);

/* Deletes them all, newest first. */
int attribute_delete_all(struct object *owner, struct attributes **attributes);
