/* Points at which an approximation is judged, as its user's own are not known. */
#ifndef COVARY_VECCHIA_PROBES_H
#define COVARY_VECCHIA_PROBES_H

#include "solver/vecchia/sites.h"

/* Some lie close to rows, and others in the gaps between them. So it is with any prefix of
 * them. They depend on the first `site_count` sites and on the metric alone. Check the arena
 * afterwards. */
points probes_new(arena *memory, const covariance *cov, const sites *s, const metric *m,
                  size_t site_count, size_t count);

#endif
