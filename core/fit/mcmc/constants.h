/* The sampler's tuning constants. None of them changes the distribution of the draws. */
#ifndef COVARY_FIT_MCMC_CONSTANTS_H
#define COVARY_FIT_MCMC_CONSTANTS_H

/* ---- The search for modes ---- */

enum {
  MOST_MODES = 32,
  PEAKS_CLIMBED = 16, /* of one scan */
  RUGGED_PEAKS = 3,   /* a scan with so many is taken to be along a period */
  RANDOM_SCANS = 3,   /* along a curve's period, from other values of its phase and the like */
  MOST_SEARCHES = 3,
  FEWEST_SCAN_POINTS = 2000, /* the limit on a scan's points is between these two, */
  MOST_SCAN_POINTS = 30000,
  SCANNED_ROWS = 4000000 /* and otherwise keeps its points times the rows to this */
};
#define SCAN_TAIL 0.002    /* of the prior, which is left out at each end */
#define SCAN_STEP 4.0      /* in the posterior's standard deviations */
#define WIDEST_STEP 0.03   /* as a share of the range, or of a period itself */
#define PROMINENCE 1.0     /* by which a peak rises above the troughs beside it */
#define PEAK_MARGIN 30.0   /* a kernel's period whose peak is this much lower is not climbed */
#define MASS_MARGIN 9.0    /* a mode with this much less log mass than the heaviest is dropped */
#define SAME_MODE 1.5      /* standard deviations between the centres */
#define VALLEY_DEPTH 1.5   /* below the lower of two modes, which makes them separate */
#define BROAD_WEIGHT 0.1   /* of the component that covers the whole of a period's prior */
#define BROAD_WIDENING 2.0 /* of its other coordinates */

/* ---- The mixture that jumps are drawn from ---- */

enum {
  MOST_IMPORTANCE_SIZE = 16, /* in more coordinates, importance sampling learns too little */
  MOST_ADDED = 24,           /* components, beyond those of the modes */
  FIRST_ROUNDS = 6,
  TRIAL_ROUNDS = 4, /* after which it gives up, unless it has reached LEAST_EFFICIENCY */
  LATER_ROUNDS = 2, /* each time that the warm-up finds a place that the mixture lacks */
  REMEMBERED_ROUNDS = 3,
  BATCH_PER_STEP = 4, /* draws in a round, for each step of the warm-up */
  LARGEST_BATCH = 10000,
  ADDED_IN_A_ROUND = 2,
  THINNED_DRAWS = 1500,
  EM_STEPS = 4
};
#define ENOUGH_EFFICIENCY 0.6
#define LEAST_EFFICIENCY 0.03
#define NEW_WEIGHT 0.15
#define NEGLIGIBLE_SHARE 1e-3

/* ---- The chains ---- */

enum {
  MOST_CHAINS = 1000,
  MOST_STEPS = 100000000,
  MOST_CORRELATED = 24, /* a short warm-up cannot learn the correlations of more parameters */
  MOST_JUMPS = 5,       /* in a step */
  SPARSE_PATHS = 8,     /* the least steps for each path, where jumps do most of the work */
  MANY_MODES = 8,
  BRIEF_DOUBLINGS = 4, /* of a path among so many */
  SHORTEST_BLOCK = 10, /* of draws, after which the chains wait for one another */
  STEADY_TUNING = 15   /* paths, after which the tuning of a step size starts afresh */
};
#define PROPOSAL_DF 4.0    /* heavier tails than the posterior's keep a jump from sticking there */
#define EVEN_WEIGHT 0.1    /* is spread evenly among the components, so that each is proposed */
#define GOOD_JUMPS 0.4     /* the acceptance from which jumps do most of the work */
#define USELESS_JUMPS 0.03 /* and that below which they are not worth their cost */
#define USUAL_EXCESS                                                                               \
  5.0               /* of the posterior over the mixture; beyond it, paths are more frequent       \
                     */
#define STAYING 0.1 /* the chance that good jumps leave a chain where it was for a step */

#endif
